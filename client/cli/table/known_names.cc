#include "client/cli/table/known_names.h"

#include <algorithm>
#include <span>

#include "client/cli/csv/cells.h"
#include "common/status_macros.h"
#include "common/table_limits.h"

namespace sdm::cli {
namespace {

// The words that at least one of the columns has as a category. The API lists no categories, but a
// known one is less unfamiliar than a text that is too long to be learned.
absl::StatusOr<std::vector<std::string>> KnownWords(const client::TableMemory& memory,
                                                    std::span<const std::string> columns) {
  std::vector<std::string> cells(WordsForMissing().begin(), WordsForMissing().end());
  const int unknown = std::ssize(cells);
  cells.emplace_back(table::kMaxTextBytes + 1, 'x');
  client::TableRows rows;
  for (const std::string& column : columns) rows.push_back(client::TextColumn(column, cells));
  SDM_ASSIGN_OR_RETURN(const v1::PredictTableResponse reply, memory.Predict(rows));
  std::vector<std::string> known;
  for (int i = 0; i < unknown; ++i) {
    if (reply.unfamiliar_cells(i) < reply.unfamiliar_cells(unknown)) known.push_back(cells[i]);
  }
  return known;
}

}  // namespace

absl::Status AddKnownNames(const client::TableMemory& memory, TableOptions& options) {
  const v1::TableMemory& described = memory.description();
  for (const std::string& name : described.classes()) {
    if (std::ranges::count(WordsForMissing(), name) == 0) continue;
    options.names.emplace_back(described.config().label(), name);
  }
  std::vector<std::string> columns;
  for (const v1::ColumnSpec& spec : described.config().columns()) {
    if (spec.type() == v1::COLUMN_TYPE_CATEGORY) columns.push_back(spec.name());
  }
  if (columns.empty() || described.rows() == 0) return absl::OkStatus();
  // Most memories know none, which one call shows.
  SDM_ASSIGN_OR_RETURN(const std::vector<std::string> anywhere, KnownWords(memory, columns));
  if (anywhere.empty()) return absl::OkStatus();
  for (const std::string& column : columns) {
    SDM_ASSIGN_OR_RETURN(const std::vector<std::string> words, KnownWords(memory, {&column, 1}));
    for (const std::string& word : words) options.names.emplace_back(column, word);
  }
  return absl::OkStatus();
}

}  // namespace sdm::cli
