#include "client/cli/csv/layout.h"

#include <algorithm>
#include <functional>
#include <set>
#include <span>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "client/cli/csv/sample.h"
#include "common/status_macros.h"

namespace sdm::cli {
namespace {

using Records = std::span<const Record>;

// The number of cells up to the last that is not empty.
size_t Extent(const Record& record) {
  return record.cells.rend() - std::find_if_not(record.cells.rbegin(), record.cells.rend(),
                                                std::mem_fn(&std::string::empty));
}

absl::string_view CellOf(const Record& record, size_t column) {
  return column < record.cells.size() ? absl::string_view(record.cells[column]) : "";
}

// Whether each cell is a word such as "Close", which no unit is.
bool IsCapitalized(const Record& record) {
  return std::ranges::all_of(record.cells, [](const std::string& cell) {
    return cell.size() > 3 && absl::ascii_isupper(cell[0]) && absl::ascii_islower(cell[1]);
  });
}

// In any row but the last, a name stands for the empty cells to its right, as a merged cell does.
std::vector<std::string> JoinNames(Records rows) {
  size_t width = 0;
  for (const Record& row : rows) width = std::max(width, row.cells.size());
  std::vector<std::string> names(width);
  for (const Record& row : rows) {
    absl::string_view part;
    for (size_t i = 0; i < width; ++i) {
      const bool goes_on = i > 1 && CellOf(row, i).empty() && !CellOf(rows.back(), i).empty();
      if (!goes_on) part = CellOf(row, i);
      absl::StrAppend(&names[i], names[i].empty() || part.empty() ? "" : " ", part);
    }
  }
  return names;
}

// Tells titles, names and data apart, by comparing a record with the later half of the sample.
class HeaderFinder {
 public:
  HeaderFinder(const std::string& name, const Sample& sample, const CellKinds& kinds)
      : name_(name), records_(sample.records), kinds_(kinds) {
    const auto body = records_.subspan(records_.size() / 2);
    for (size_t column = 0; column < sample.width; ++column) {
      const auto count = [&](Kind kind) -> size_t {
        return std::ranges::count_if(body, [&](auto& row) { return KindOf(row, column) == kind; });
      };
      if (2 * count(Kind::kEmpty) < body.size()) used_.push_back(column);
      if (count(Kind::kValue) > count(Kind::kWord)) valued_.push_back(column);
    }
  }

  // The row that names the most columns, or null if there is no header.
  absl::StatusOr<const Record*> Find() const {
    const Record* header = nullptr;
    const Record* data = nullptr;
    for (const Record& record : records_) {
      if (NamesPeriods(record)) return &record;
      if ((IsFull(record) && HasValues(record)) ||
          (header != nullptr && IsFull(*header) && !HasNoValues(record) && !IsIndexRow(record))) {
        data = &record;
        break;
      }
      // Of equal rows the first is the header, unless it is a comment, an empty row follows it, or
      // the second cannot be its units.
      const bool yields = header != nullptr && (record.line > (&record - 1)->line + 1 ||
                                                absl::StartsWith(header->cells[0], "#") ||
                                                (IsWordRow(record) && IsCapitalized(record)));
      if (header == nullptr || Names(record) + (yields ? 1 : 0) > Names(*header)) header = &record;
    }
    if (data == nullptr || (header != nullptr && !IsTitle(*header))) return header;
    if (MayBeNames(*data)) {
      return LineError(name_, data->line,
                       absl::StrCat("the row may be column names or data; pass --header-line ",
                                    data->line, ", or --header-line 0 if the file has no header"));
    }
    return nullptr;
  }

  // Takes the rows around `main` that belong to the header too.
  void Describe(const Record& main, Layout& layout) const {
    const auto touch = [](const Record* upper) { return upper[1].line == upper->line + 1; };
    const Record* first = &main;
    const Record* last = &main;
    while (last + 2 < records_.data() + records_.size() && touch(last) &&
           (IsWordRow(last[1]) || IsIndexRow(last[1]))) {
      ++last;
    }
    const bool has_index_row = last != &main && IsIndexRow(*last);
    const Record* last_named = has_index_row ? last - 1 : &main;
    // pandas names each level of its columns above a saved index that has no name.
    const bool has_levels =
        !has_index_row && CountsRows(last + 1) &&
        (!AreDistinct(main.cells) || (&main > records_.data() && IsFull(first[-1])));
    const auto are_complete = [&] {
      const std::vector<std::string> names = JoinNames({first, last_named + 1});
      return AreDistinct(names) &&
             (last_named == last || !names[0].empty() || last_named[1].cells[0].empty());
    };
    if (has_index_row || has_levels || !are_complete()) {
      while (first > records_.data() && touch(first - 1) && IsGroupRow(first[-1])) --first;
      while (last_named < last && !has_index_row && !are_complete()) ++last_named;
    }
    layout.names = JoinNames({first, last_named + 1});
    if (has_index_row) {
      // The cells above an index's name are those of the header's levels.
      std::copy_n(last->cells.begin(), std::min(Extent(*last), layout.names.size()),
                  layout.names.begin());
    } else if (has_levels && last == last_named && last > first && !first->cells[0].empty() &&
               !last->cells[0].empty()) {
      layout.names[0].clear();
    } else if (last > last_named && IsUnitRow(last_named[1])) {
      last = last_named + 1;
      layout.units_line = last->line;
    } else {
      last = last_named;
    }
    layout.header.assign(first, last + 1);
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
    if (kinds_.Of(text) == v1::CELL_KIND_UNSPECIFIED) return Kind::kMissing;
    return kinds_.IsValue(text) ? Kind::kValue : Kind::kWord;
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
  bool IsTitle(const Record& record) const {
    return !IsFull(record) && (Names(record) <= 1 || 2 * Extent(record) < used_.size());
  }

  // A row of words or of nothing, above the columns that hold values.
  bool IsWordRow(const Record& record) const {
    const auto is_gap = [&](size_t i) {
      return KindOf(record, i) == Kind::kMissing && record.cells[i] != "-";
    };
    return HasNoValues(record) && Extent(record) > 1 &&
           std::cmp_less(std::ranges::count_if(valued_, is_gap), CountValued(record, Kind::kWord));
  }
  // Such as ",,left,,right,". A title has only its first cell.
  bool IsGroupRow(const Record& record) const {
    return Extent(record) > 1 && 2 * record.cells.size() > used_.size() &&
           record.cells[0].find('#') != 0 && CountValued(record, Kind::kWord) > 0;
  }
  // Below the levels of its columns, pandas writes a row that has only the name of the index.
  bool IsIndexRow(const Record& record) const {
    return Extent(record) == 1 && KindOf(record, 0) == Kind::kWord && !valued_.empty() &&
           record.cells.size() >= used_.size() && record.cells.size() > 1 &&
           &record > records_.data() + 1 && IsWordRow((&record)[-1]) && IsFull((&record)[-2]);
  }
  // One word above one column of numbers is more likely a slip in the first row.
  bool IsUnitRow(const Record& record) const {
    const auto is_bracketed = [&](size_t i) { return CellOf(record, i).find_first_of("([") == 0; };
    return valued_.size() > 1 || std::ranges::any_of(valued_, is_bracketed);
  }
  bool CountsRows(const Record* row) const {
    return row + 1 < records_.data() + records_.size() && row[0].cells[0] == "0" &&
           row[1].cells[0] == "1";
  }
  bool AreDistinct(const std::vector<std::string>& names) const {
    std::set<absl::string_view> seen;
    return std::ranges::all_of(
        used_, [&](size_t i) { return i >= names.size() || seen.insert(names[i]).second; });
  }

  // Whether a row names the columns of a wide table by their years or their dates.
  bool NamesPeriods(const Record& record) const {
    const auto counts_years = [&](const Record& row) {
      int years = 0;
      int last = 0;
      for (const size_t column : valued_) {
        int year = 0;
        if (!absl::SimpleAtoi(CellOf(row, column), &year)) continue;
        if (year < 1800 || year > 2200 || (years++ > 0 && (year <= last || year > last + 10))) {
          return false;
        }
        last = year;
      }
      return years > 1;
    };
    const Record& body = records_.back();
    const auto is_date_above_number = [&](size_t i) {
      return KindOf(record, i) == Kind::kValue && KindOf(body, i) == Kind::kValue &&
             kinds_.Of(record.cells[i]) == v1::CELL_KIND_DATE &&
             kinds_.Of(body.cells[i]) == v1::CELL_KIND_NUMBER;
    };
    return IsFull(record) && ((counts_years(record) && !counts_years(body)) ||
                              std::ranges::count_if(valued_, is_date_above_number) > 1);
  }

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
  Records records_;
  const CellKinds& kinds_;
  std::vector<size_t> used_;    // The columns that are mostly filled.
  std::vector<size_t> valued_;  // Those that hold mostly numbers or dates.
};

}  // namespace

absl::StatusOr<Layout> FindLayout(const std::string& name, absl::string_view start,
                                  const TableOptions& options, CellKinds& kinds) {
  SDM_ASSIGN_OR_RETURN(const Sample sample, TakeSample(name, start, options, kinds));
  Layout layout{.delimiter = sample.delimiter};
  for (const uint64_t line : std::set(options.header_lines.begin(), options.header_lines.end())) {
    if (line == 0) continue;
    const auto found = std::ranges::find(sample.records, line, &Record::line);
    if (found == sample.records.end()) {
      SDM_RETURN_IF_ERROR(sample.end);
      return LineError(name, line, "there is no header here; pass another --header-line");
    }
    layout.header.push_back(*found);
  }
  if (sample.records.empty()) {
    SDM_RETURN_IF_ERROR(sample.end);
    return absl::InvalidArgumentError(absl::StrCat(name, " is empty"));
  }
  layout.names = JoinNames(layout.header);
  if (options.header_lines.empty()) {
    const HeaderFinder finder(name, sample, kinds);
    SDM_ASSIGN_OR_RETURN(const Record* header, finder.Find());
    if (header != nullptr) finder.Describe(*header, layout);
    layout.first_data_line = finder.FirstDataLine();
  }
  if (!layout.header.empty()) {
    layout.first_data_line = layout.header.back().line + 1;
    if (absl::StartsWith(layout.names[0], "# ")) layout.names[0].erase(0, 2);
  }

  // Delimiters at the end of each line make no columns.
  size_t columns = Extent({.cells = layout.names});
  const size_t most = layout.header.empty() ? sample.width : layout.names.size();
  for (const Record& record : sample.records) {
    if (record.line < layout.first_data_line) continue;
    columns = std::max(columns, std::min(Extent(record), most));
  }
  layout.names.resize(std::max<size_t>(columns, 1));
  return layout;
}

}  // namespace sdm::cli
