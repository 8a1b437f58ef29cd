#include "client/cli/sequence/samples.h"

#include <algorithm>
#include <cmath>

#include "common/status_macros.h"

namespace sdm::cli {
namespace {

// Ends a piece of a pipe that never pauses.
constexpr size_t kMostLiveValues = 1 << 16;

}  // namespace

void Samples::Reverse() {
  for (std::vector<double>& column : columns) std::ranges::reverse(column);
  std::ranges::reverse(lines);
}

absl::StatusOr<Samples> Samples::Read(TableReader& reader, bool wait) {
  const size_t width = reader.columns().size();
  Samples samples{.columns = std::vector<std::vector<double>>(width)};
  std::vector<Cell> last_texts(width);
  Row row;
  do {
    SDM_ASSIGN_OR_RETURN(const bool has_row, reader.Next(row));
    if (!has_row) break;
    samples.lines.push_back(row.line);
    for (size_t i = 0; i < width; ++i) {
      const Cell& cell = row.cells[i];
      double value = cell.type == CellType::kMissing ? std::nan("") : cell.number;
      if (cell.type == CellType::kText) {
        if (cell.text != last_texts[i].text) ++last_texts[i].number;
        last_texts[i].text = cell.text;
        value = last_texts[i].number;
      }
      samples.columns[i].push_back(value);
    }
  } while (wait || (samples.size() * width < kMostLiveValues && reader.RowIsReady()));
  return samples;
}

}  // namespace sdm::cli
