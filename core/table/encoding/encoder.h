#pragma once

#include <cstdint>
#include <vector>

#include "absl/functional/function_ref.h"
#include "core/base/state_io.h"
#include "core/table/encoding/dictionary.h"
#include "core/table/encoding/scale.h"
#include "core/table/types/address.h"
#include "core/table/types/batch.h"
#include "core/table/types/config.h"

namespace sdm::table {

// Which side of a column a field shows. All but a date have just their value.
enum class Aspect : uint8_t { kValue, kTimeOfDay, kDayOfWeek, kTimeOfYear };

// One coordinate of the address, and the locations that belong to it alone.
struct Field {
  enum class Kind : uint8_t { kNumber, kCategory, kCyclic };
  struct Category {
    uint32_t location;
    uint64_t rows;
  };

  uint32_t column;
  // The column's when the field was added. Once the column has another, its cells are missing here.
  ColumnType type;
  Aspect aspect;
  Kind kind;
  double period;  // Of a kCyclic field, whose coordinates run from 0 up to this.
  // The first of three locations: one for a missing cell, then two slopes or one for a new
  // category.
  uint32_t first_location;
  uint64_t missing_rows;
  Scale scale;                       // Of a kNumber field.
  Dictionary names;                  // Of a kCategory field.
  std::vector<Category> categories;  // In the order of `names`.
  uint64_t repeats = 0;              // The rows whose category an earlier row had.

  // Whether an address may have this coordinate here.
  bool Admits(double coordinate) const;
};

// How much an encoder holds. It decides the size of a learner.
struct EncoderSize {
  size_t fields = 0;
  size_t category_fields = 0;
  size_t locations = 0;  // The boxes too.
  size_t label_delay = 0;
  size_t bytes = 0;
};

// Turns rows into addresses, and learns each column's categories and scale from the rows as
// they come. Fields, categories and locations are only ever added, so a coordinate never changes
// its meaning. Const calls may run side by side.
class Encoder {
 public:
  explicit Encoder(Config config);

  const Config& schema() const { return schema_; }
  // See Batch::schema.
  void Amend(const Config& schema);
  // Whether the column has had a value of its present type. A text needs none.
  bool HasFields(size_t column) const {
    return has_fields_[column] || schema_.columns[column].type == ColumnType::kText;
  }
  const std::vector<uint32_t>& text_columns() const { return text_columns_; }
  bool IsRetired(const Field& field) const {
    return field.type != schema_.columns[field.column].type;
  }
  const std::vector<Field>& fields() const { return fields_; }
  size_t locations() const { return locations_; }
  EncoderSize size() const;
  // At least size() after all of `batch` has been admitted.
  EncoderSize SizeAfter(const Batch& batch) const;

  // At least the size of the words of all the batch's rows.
  size_t WordBytes(const Batch& batch) const;

  // Adds the fields and categories that a row is the first to have. This changes no prediction.
  void Admit(const Batch& batch, size_t row);
  // Returns the number of cells that are unlike any seen: far-off numbers, a column's first gap,
  // and new categories where those are not the rule.
  uint32_t Encode(const Batch& batch, size_t row, Row& out) const;
  // Calibrates on a row that has been learned. `sample` gives a field's values in such rows.
  void Observe(const Batch& batch, size_t row,
               absl::FunctionRef<std::span<const double>(size_t field)> sample);

  // Makes each category unseen that at most `rows` observed rows have had. Returns whether any was.
  bool HideRareCategories(std::span<double> address, uint64_t rows) const;
  // Appends the locations of the address's categories and numbers to the selected boxes.
  void SelectFieldLocations(Address address, Selection& selection) const;

  void Save(StateWriter& out) const;
  static Encoder Load(Config schema, StateReader& in);

 private:
  void ListColumns();
  bool HasRoomFor(absl::string_view category, size_t in_column) const;
  const BatchColumn& CellsOf(const Batch& batch, const Field& field) const;
  void AddFields(uint32_t column, ColumnType type);
  void LoadField(StateReader& in, Field& field);

  Config schema_;
  std::vector<Field> fields_;
  std::vector<bool> has_fields_;  // By column.
  // Fields are added in this order, so that the order of a file's columns changes nothing.
  std::vector<uint32_t> columns_by_name_;
  std::vector<uint32_t> text_columns_;
  uint32_t locations_;
  size_t categories_ = 0;
  uint64_t rows_ = 0;
};

}  // namespace sdm::table
