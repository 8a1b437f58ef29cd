#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "common/column_names.h"
#include "common/quoted.h"
#include "sdm/v1/rows.pb.h"

// A batch of rows as a client sends it: its shape, and the names of its columns.
namespace sdm::rows {

using Columns = google::protobuf::RepeatedPtrField<v1::TableColumn>;
using Notes = google::protobuf::RepeatedPtrField<v1::Note>;
using Strings = google::protobuf::RepeatedPtrField<std::string>;

template <typename... Parts>
absl::Status Invalid(const Parts&... parts) {
  return absl::InvalidArgumentError(absl::StrCat(parts...));
}

// Adds `column "NAME" TEXT`, or just the text if there is no column.
void AddNote(const std::string& column, absl::string_view text, Notes& notes, bool warns = false);
// The same, where the result may be other than was meant.
inline void AddWarning(const std::string& column, absl::string_view text, Notes& notes) {
  AddNote(column, text, notes, /*warns=*/true);
}

absl::Status CheckFormat(const v1::RowFormat& format);

// Fails unless the batch has the columns of `format`, all of one length.
absl::StatusOr<int> CountRows(const Columns& batch, const v1::RowFormat& format);

// The columns of some rows, each under a name of its own.
class Header {
 public:
  static constexpr int kMaxColumns = 65536;

  static absl::StatusOr<Header> Of(const Columns& batch);

  int size() const { return static_cast<int>(names_.size()); }
  const std::string& name(int column) const { return names_[column]; }
  bool is_named(int column) const { return is_named_[column]; }
  bool has_names() const;
  // Whether a column is the row numbers that pandas and R save without a name.
  bool IsSavedIndex(int column) const { return column == 0 && !is_named(0) && has_names(); }

  std::optional<int> Find(absl::string_view name) const { return index_.Find(name); }
  // If there is no such column, the error lists those there are.
  absl::StatusOr<int> Require(absl::string_view name) const;
  // Each entry is a name, or else a list such as "A,B".
  absl::StatusOr<std::vector<int>> RequireAll(const Strings& lists) const;

  // Gives `format` a spec for each column, with the type that it declares. A format from a survey
  // has them already, and is only checked.
  absl::Status Declare(v1::RowFormat& format) const;

 private:
  std::vector<std::string> names_;
  std::vector<bool> is_named_;
  ColumnNames index_;
};

}  // namespace sdm::rows
