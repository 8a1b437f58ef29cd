#include "client/cli/csv/layout.h"

#include <algorithm>
#include <functional>
#include <set>
#include <span>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "client/cli/csv/cells.h"
#include "client/cli/csv/sample.h"
#include "common/status_macros.h"

namespace sdm::cli {
namespace {

// Tells titles, names and data apart, by comparing a record with the later half of the sample.
class HeaderFinder {
 public:
  HeaderFinder(const std::string& name, const Sample& sample, const TableOptions& options)
      : name_(name), records_(sample.records), options_(options) {
    const auto body = records_.subspan(records_.size() / 2);
    for (size_t column = 0; column < sample.width; ++column) {
      const auto count = [&](Kind kind) -> size_t {
        return std::ranges::count_if(body, [&](auto& row) { return KindOf(row, column) == kind; });
      };
      if (2 * count(Kind::kEmpty) < body.size()) used_.push_back(column);
      if (count(Kind::kValue) > count(Kind::kWord)) valued_.push_back(column);
    }
  }

  // The header, or null if there is none.
  absl::StatusOr<const Record*> Find() const {
    const Record* header = nullptr;
    const Record* data = nullptr;
    for (const Record& record : records_) {
      if ((IsFull(record) && HasValues(record)) ||
          (header != nullptr && IsFull(*header) && !HasNoValues(record))) {
        data = &record;
        break;
      }
      // Of equal rows the first is the header, unless it is a comment or an empty row follows it.
      const bool apart = header != nullptr && (record.line > (&record - 1)->line + 1 ||
                                               absl::StartsWith(header->cells[0], "#"));
      if (header == nullptr || Names(record) + (apart ? 1 : 0) > Names(*header)) header = &record;
    }
    if (data == nullptr || (header != nullptr && !IsTitle(*header))) return header;
    if (MayBeNames(*data)) {
      return LineError(name_, data->line,
                       absl::StrCat("the row may be column names or data; pass --header-line ",
                                    data->line, ", or --header-line 0 if the file has no header"));
    }
    return nullptr;
  }

  uint64_t FirstDataLine() const {
    const auto data = std::ranges::find_if(records_, [&](auto& row) { return !HasNoValues(row); });
    return data == records_.end() ? 1 : data->line;
  }

 private:
  enum class Kind { kEmpty, kMissing, kValue, kWord };

  Kind KindOf(const Record& record, size_t column) const {
    if (column >= record.cells.size() || record.cells[column].empty()) return Kind::kEmpty;
    const std::string& text = record.cells[column];
    if (IsMissing(text, options_) || IsPlaceholder(text)) return Kind::kMissing;
    return IsValue(text) ? Kind::kValue : Kind::kWord;
  }
  size_t CountValued(const Record& record, Kind kind) const {
    return std::ranges::count_if(valued_, [&](size_t i) { return KindOf(record, i) == kind; });
  }

  // The first cell may be empty: pandas and R give a saved index no name.
  bool IsFull(const Record& record) const {
    return std::ranges::none_of(
        used_, [&](size_t i) { return i > 0 && KindOf(record, i) == Kind::kEmpty; });
  }
  bool HasValues(const Record& record) const {
    return CountValued(record, Kind::kValue) > 0 && CountValued(record, Kind::kWord) == 0;
  }
  bool HasNoValues(const Record& record) const {
    return CountValued(record, Kind::kWord) > 0 && CountValued(record, Kind::kValue) == 0;
  }
  bool IsTitle(const Record& record) const { return !IsFull(record) && Names(record) <= 1; }

  // The number of different cells that could name a column in use.
  size_t Names(const Record& record) const {
    std::set<absl::string_view> names;
    for (const size_t column : used_) {
      if (KindOf(record, column) != Kind::kEmpty) names.insert(record.cells[column]);
    }
    return names.size();
  }

  // Whether a row that looks like data could be a header: "0,1,2" or "country,2023,2024".
  bool MayBeNames(const Record& record) const {
    bool counts_columns = record.cells.size() > 1;
    for (size_t column = 0; column < record.cells.size(); ++column) {
      const std::string& text = record.cells[column];
      const bool after_index = record.cells[0].empty();
      if (!after_index || column > 0) {
        counts_columns = counts_columns && text == absl::StrCat(column - (after_index ? 1 : 0));
      }
      const auto repeats = [&](const Record& row) {
        return &row != &record && column < row.cells.size() && row.cells[column] == text;
      };
      if (KindOf(record, column) == Kind::kWord && std::ranges::none_of(records_, repeats)) {
        return true;
      }
    }
    return counts_columns;
  }

  const std::string& name_;
  std::span<const Record> records_;
  const TableOptions& options_;
  std::vector<size_t> used_;    // The columns that are mostly filled.
  std::vector<size_t> valued_;  // Those that hold mostly numbers or dates.
};

// The number of cells up to the last that is not empty.
size_t Extent(const Record& record) {
  return record.cells.rend() - std::find_if_not(record.cells.rbegin(), record.cells.rend(),
                                                std::mem_fn(&std::string::empty));
}

}  // namespace

absl::StatusOr<Layout> FindLayout(const std::string& name, absl::string_view start,
                                  const TableOptions& options) {
  const Sample sample = TakeSample(name, start, options);
  const uint64_t header_line = options.header_line.value_or(0);
  if (header_line > 0 && (sample.records.empty() || sample.records[0].line != header_line)) {
    SDM_RETURN_IF_ERROR(sample.end);
    return LineError(name, header_line, "there is no header here; pass another --header-line");
  }
  if (sample.records.empty()) {
    SDM_RETURN_IF_ERROR(sample.end);
    return absl::InvalidArgumentError(absl::StrCat(name, " is empty"));
  }

  Layout layout{.delimiter = sample.delimiter};
  const Record* header = header_line > 0 ? sample.records.data() : nullptr;
  if (!options.header_line) {
    const HeaderFinder finder(name, sample, options);
    SDM_ASSIGN_OR_RETURN(header, finder.Find());
    layout.first_data_line = finder.FirstDataLine();
  }
  if (header != nullptr) {
    layout.header_line = header->line;
    layout.first_data_line = header->line + 1;
    layout.names = header->cells;
    if (absl::StartsWith(layout.names[0], "# ")) layout.names[0].erase(0, 2);
  }

  // Delimiters at the end of each line make no columns.
  size_t columns = header == nullptr ? 0 : Extent(*header);
  const size_t most = header == nullptr ? sample.width : header->cells.size();
  for (const Record& record : sample.records) {
    if (record.line < layout.first_data_line) continue;
    columns = std::max(columns, std::min(Extent(record), most));
  }
  layout.names.resize(std::max<size_t>(columns, 1));
  return layout;
}

}  // namespace sdm::cli
