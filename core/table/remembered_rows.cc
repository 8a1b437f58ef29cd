#include "core/table/remembered_rows.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/table/types/checks.h"

namespace sdm::table {

RememberedRow RememberedRow::From(absl::string_view key, const Batch& batch, size_t row) {
  RememberedRow out{.key = std::string(key)};
  out.numbers.reserve(batch.columns.size());
  for (const BatchColumn& cells : batch.columns) {
    if (!cells.name(row).empty()) {
      out.names.resize(out.numbers.size());
      out.names.emplace_back(cells.name(row));
    }
    out.numbers.push_back(cells.number(row));
  }
  out.names.shrink_to_fit();
  return out;
}

Batch RememberedRow::AsBatch(const Config& schema) const {
  Batch batch{.rows = 1, .columns = std::vector<BatchColumn>(schema.columns.size())};
  for (size_t i = 0; i < numbers.size(); ++i) {
    const ColumnType type = schema.columns[i].type;
    if (type == ColumnType::kAuto || type == ColumnType::kIgnored) continue;
    if (!HasNames(type)) {
      batch.columns[i].numbers = {&numbers[i], 1};
    } else if (i < names.size()) {
      batch.columns[i].names = {names[i]};
    }
  }
  return batch;
}

const RememberedRow* RememberedRows::Find(absl::string_view key) const {
  const auto found = by_key_.find(key);
  return found == by_key_.end() ? nullptr : &*found->second;
}

bool RememberedRows::Add(RememberedRow row) {
  const bool replaces = Take(row.key).has_value();
  bytes_ += Bytes(row, row.served.values.size());
  const auto added = rows_.insert(rows_.end(), std::move(row));
  by_key_.emplace(added->key, added);
  for (; rows_.size() > kMostRows || bytes_ > kMostBytes; ++expired_) Take(rows_.front().key);
  return replaces;
}

std::optional<RememberedRow> RememberedRows::Take(absl::string_view key) {
  const auto found = by_key_.find(key);
  if (found == by_key_.end()) return std::nullopt;
  const auto place = found->second;
  by_key_.erase(found);
  RememberedRow row = std::move(*place);
  rows_.erase(place);
  bytes_ -= Bytes(row, row.served.values.size());
  return row;
}

size_t RememberedRows::Bytes(const RememberedRow& row, size_t outputs) {
  // Stored memories depend on these figures, since they decide when rows expire.
  constexpr size_t kPerRow = 288;
  constexpr size_t kPerName = 48;
  size_t bytes = kPerRow + row.key.size() + row.numbers.size() * sizeof(double);
  for (const std::string& name : row.names) bytes += kPerName + name.size();
  return bytes + Forecast::Bytes(outputs);
}

void RememberedRows::Save(StateWriter& out) const {
  out.Put<uint64_t>(expired_);
  out.Put<uint64_t>(rows_.size());
  for (const RememberedRow& row : rows_) {
    out.PutString(row.key);
    out.PutVector<double>(row.numbers);
    out.Put<uint64_t>(row.names.size());
    for (const std::string& name : row.names) out.PutString(name);
    out.Put<uint8_t>(row.is_number);
    row.served.Save(out);
  }
}

void RememberedRows::Load(StateReader& in, size_t columns, size_t classes) {
  expired_ = GetCount(in);
  const size_t count = in.GetSize(kMostRows, Bytes({}, 0));
  for (size_t i = 0; i < count && in.ok(); ++i) {
    RememberedRow row{.key = in.GetString(kMaxTextBytes), .numbers = in.GetVector<double>(columns)};
    const auto is_too_large = [](double number) { return std::abs(number) > kMaxCellMagnitude; };
    in.Require(std::ranges::none_of(row.numbers, is_too_large), "a remembered cell is too large");
    row.names.resize(in.GetSize(row.numbers.size(), sizeof(std::string)));
    for (std::string& name : row.names) name = in.GetString(kMaxFreeTextBytes);
    row.is_number = in.Get<uint8_t>() != 0;
    row.served.Load(in, row.is_number ? 1 : classes);
    Add(std::move(row));
  }
}

}  // namespace sdm::table
