#pragma once

#include <cstdint>
#include <list>
#include <optional>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/string_view.h"
#include "core/base/state_io.h"
#include "core/table/learning/forecast.h"
#include "core/table/types/batch.h"

namespace sdm::table {

// A row that was predicted under a key, and waits for its label.
struct RememberedRow {
  std::string key;
  // By column, as in a batch. Columns past the end are missing.
  std::vector<double> numbers;
  std::vector<std::string> names;
  bool is_number = false;  // What the label was taken for.
  Forecast served;

  static RememberedRow From(absl::string_view key, const Batch& batch, size_t row);
  // The result views this row. A cell is missing if its column now holds the other kind.
  Batch AsBatch(const Config& schema) const;
};

// The rows that wait for their labels. Beyond either limit, the oldest expire.
class RememberedRows {
 public:
  static constexpr size_t kMostRows = 1'000'000;
  static constexpr size_t kMostBytes = 256 << 20;

  RememberedRows() = default;
  RememberedRows(RememberedRows&&) = default;
  RememberedRows& operator=(RememberedRows&&) = default;

  size_t size() const { return rows_.size(); }
  uint64_t expired() const { return expired_; }
  const RememberedRow* Find(absl::string_view key) const;

  // Returns whether it takes the place of a row with the same key.
  bool Add(RememberedRow row);
  std::optional<RememberedRow> Take(absl::string_view key);

  size_t Bytes() const { return bytes_; }
  static size_t Bytes(const RememberedRow& row, size_t outputs);
  void Save(StateWriter& out) const;
  void Load(StateReader& in, size_t columns, size_t classes);

 private:
  std::list<RememberedRow> rows_;  // The oldest first.
  absl::flat_hash_map<absl::string_view, std::list<RememberedRow>::iterator> by_key_;
  size_t bytes_ = 0;
  uint64_t expired_ = 0;
};

}  // namespace sdm::table
