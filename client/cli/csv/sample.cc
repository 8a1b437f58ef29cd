#include "client/cli/csv/sample.h"

#include <algorithm>
#include <map>
#include <set>
#include <span>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "common/status_macros.h"

namespace sdm::cli {
namespace {

Sample Cut(const std::string& name, absl::string_view start, char delimiter,
           const TableOptions& options) {
  Sample sample{.delimiter = delimiter};
  const auto file = InputFile::FromBytes(name, std::string(start));
  RecordReader reader(*file, delimiter);
  std::map<size_t, size_t> cells_by_width;
  for (Record record; sample.records.size() < kSampleRecords;) {
    const absl::StatusOr<bool> found = reader.Next(record);
    sample.end = found.status();
    if (!found.value_or(false)) break;
    if (record.line < options.first_line() || IsSkipped(record, options)) continue;
    // numpy.savetxt puts "# " before its header.
    if (delimiter == ' ' && record.cells[0] == "#" && record.cells.size() > 1) {
      record.cells.erase(record.cells.begin());
    }
    cells_by_width[record.cells.size()] += record.cells.size();
    sample.records.push_back(record);
  }
  size_t most = 0;
  for (const auto& [width, cells] : cells_by_width) {
    if (cells < most) continue;
    most = cells;
    sample.width = width;
  }
  return sample;
}

size_t CountValues(const Record& record, const CellKinds& kinds) {
  return std::ranges::count_if(record.cells, [&](const auto& cell) { return kinds.IsValue(cell); });
}

// More records of one width are better; then fewer words, which "1,5;2,5" has when cut at ";".
std::pair<size_t, double> Fitness(const Sample& sample, const CellKinds& kinds) {
  if (sample.width < 2) return {0, 0};
  size_t records = 0;
  size_t values = 0;
  for (const Record& record : sample.records) {
    // Some programs end every line but the header with the delimiter.
    const size_t cells = record.cells.size();
    if (cells < 2 || cells > sample.width || cells + 1 < sample.width) continue;
    records += cells == sample.width ? 2 : 1;
    values += CountValues(record, kinds);
  }
  return {records, static_cast<double>(values) / static_cast<double>(records * sample.width)};
}

bool EndsInValues(const Sample& sample, const CellKinds& kinds) {
  size_t cells = 0;
  size_t values = 0;
  for (size_t i = sample.records.size() / 2; i < sample.records.size(); ++i) {
    cells += sample.records[i].cells.size();
    values += CountValues(sample.records[i], kinds);
  }
  return 2 * values > cells;
}

// Whether one name stands above lines that are each one value, such as "1,5" or "Jan 2, 2024".
bool IsOneColumn(const Sample& whole_lines, char delimiter, const CellKinds& kinds) {
  if (!EndsInValues(whole_lines, kinds)) return false;
  const auto first_value = std::ranges::find_if(
      whole_lines.records, [&](const Record& record) { return kinds.IsValue(record.cells[0]); });
  return first_value != whole_lines.records.begin() &&
         !absl::StrContains(std::prev(first_value)->cells[0], delimiter);
}

// R's write.table starts each row with its name, and gives those names no cell in the header. With
// commas, one cell too many is more likely a decimal comma.
bool HasRowNames(const Sample& sample, const CellKinds& kinds) {
  const std::vector<Record>& records = sample.records;
  if (sample.delimiter == ',' || records.size() < 3 || CountValues(records[0], kinds) > 0 ||
      CountValues(records[1], kinds) == 0) {
    return false;
  }
  std::set<absl::string_view> names;
  bool fills_last = false;
  for (const Record& row : std::span(records).subspan(1)) {
    const std::string& name = row.cells[0];
    const bool is_name = !kinds.IsValue(name) || std::ranges::all_of(name, absl::ascii_isdigit);
    if (row.cells.size() != records[0].cells.size() + 1 || !is_name || !names.insert(name).second) {
      return false;
    }
    fills_last = fills_last || !row.cells.back().empty();
  }
  return fills_last;
}

}  // namespace

absl::StatusOr<Sample> TakeSample(const std::string& name, absl::string_view start,
                                  const TableOptions& options, CellKinds& kinds) {
  const auto cut = [&](char delimiter) -> absl::StatusOr<Sample> {
    Sample sample = Cut(name, start, delimiter, options);
    SDM_RETURN_IF_ERROR(kinds.Learn(sample.records));
    if (HasRowNames(sample, kinds)) {
      std::vector<std::string>& header = sample.records[0].cells;
      header.emplace(header.begin());
    }
    return sample;
  };
  if (options.delimiter) return cut(*options.delimiter);
  SDM_ASSIGN_OR_RETURN(Sample whole_lines, cut(kNoDelimiter));
  Sample best;
  absl::Status first_row_error;
  for (const char delimiter : {'\t', ';', ',', '|'}) {
    if (!absl::StrContains(start, delimiter)) continue;
    SDM_ASSIGN_OR_RETURN(Sample sample, cut(delimiter));
    if (sample.records.empty()) first_row_error.Update(sample.end);
    if (Fitness(sample, kinds) > Fitness(best, kinds)) best = std::move(sample);
  }
  // A header that cannot be cut is damaged, not the name of a single column.
  if (best.width < 2 && !first_row_error.ok()) return first_row_error;
  if (best.width >= 2 && !IsOneColumn(whole_lines, best.delimiter, kinds)) return best;
  // Spaces part columns only between numbers, as numpy.savetxt writes them.
  SDM_ASSIGN_OR_RETURN(Sample spaced, cut(' '));
  const bool is_spaced =
      spaced.width >= 2 && EndsInValues(spaced, kinds) && !EndsInValues(whole_lines, kinds);
  return is_spaced ? spaced : whole_lines;
}

bool IsSkipped(const Record& record, const TableOptions& options) {
  const std::string& first = record.cells[0];
  return absl::StartsWith(first, "```") ||
         (record.line == 1 && absl::StartsWithIgnoreCase(first, "sep=")) ||
         std::ranges::count(options.skip_lines, record.line) > 0;
}

}  // namespace sdm::cli
