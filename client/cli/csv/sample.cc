#include "client/cli/csv/sample.h"

#include <algorithm>
#include <map>
#include <utility>

#include "absl/strings/match.h"
#include "client/cli/csv/cells.h"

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
    if (record.line < options.header_line.value_or(0) || IsSkipped(record, options)) continue;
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

// More records of one width are better; then fewer words, which "1,5;2,5" has when cut at ";".
std::pair<size_t, double> Fitness(const Sample& sample) {
  if (sample.width < 2) return {0, 0};
  size_t records = 0;
  size_t values = 0;
  for (const Record& record : sample.records) {
    // Some programs end every line but the header with the delimiter.
    const size_t cells = record.cells.size();
    if (cells < 2 || cells > sample.width || cells + 1 < sample.width) continue;
    records += cells == sample.width ? 2 : 1;
    values += std::ranges::count_if(record.cells, IsValue);
  }
  return {records, static_cast<double>(values) / static_cast<double>(records * sample.width)};
}

bool EndsInValues(const Sample& sample) {
  size_t cells = 0;
  size_t values = 0;
  for (size_t i = sample.records.size() / 2; i < sample.records.size(); ++i) {
    cells += sample.records[i].cells.size();
    values += std::ranges::count_if(sample.records[i].cells, IsValue);
  }
  return 2 * values > cells;
}

// Whether one name stands above lines that are each one value, such as "1,5" or "Jan 2, 2024".
bool IsOneColumn(const Sample& whole_lines, char delimiter) {
  if (!EndsInValues(whole_lines)) return false;
  const auto first_value = std::ranges::find_if(
      whole_lines.records, [](const Record& record) { return IsValue(record.cells[0]); });
  return first_value != whole_lines.records.begin() &&
         !absl::StrContains(std::prev(first_value)->cells[0], delimiter);
}

}  // namespace

Sample TakeSample(const std::string& name, absl::string_view start, const TableOptions& options) {
  if (options.delimiter) return Cut(name, start, *options.delimiter, options);
  Sample whole_lines = Cut(name, start, kNoDelimiter, options);
  Sample best;
  absl::Status first_row_error;
  for (const char delimiter : {'\t', ';', ',', '|'}) {
    if (!absl::StrContains(start, delimiter)) continue;
    Sample sample = Cut(name, start, delimiter, options);
    if (sample.records.empty()) first_row_error.Update(sample.end);
    if (Fitness(sample) > Fitness(best)) best = std::move(sample);
  }
  // A header that cannot be cut is damaged, not the name of a single column.
  if (best.width < 2 && !first_row_error.ok()) return {.end = first_row_error};
  if (best.width >= 2 && !IsOneColumn(whole_lines, best.delimiter)) return best;
  // Spaces part columns only between numbers, as numpy.savetxt writes them.
  Sample spaced = Cut(name, start, ' ', options);
  if (spaced.width >= 2 && EndsInValues(spaced) && !EndsInValues(whole_lines)) return spaced;
  return whole_lines;
}

bool IsSkipped(const Record& record, const TableOptions& options) {
  const std::string& first = record.cells[0];
  return absl::StartsWith(first, "```") ||
         (record.line == 1 && absl::StartsWithIgnoreCase(first, "sep=")) ||
         std::ranges::count(options.skip_lines, record.line) > 0;
}

}  // namespace sdm::cli
