#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "sdm/connection.h"
#include "sdm/v1/sequence_service.pb.h"
#include "sdm/v1/table_service.pb.h"

// Rows of cells, to which the server gives their meaning. See docs/files.md.
namespace sdm::client {

// Column by column. See TableColumn in table.proto.
using TableRows = std::vector<v1::TableColumn>;

v1::TableColumn NumberColumn(const std::string& name, const std::vector<double>& cells);
v1::TableColumn TextColumn(const std::string& name, const std::vector<std::string>& cells);

using BatchConsumer = absl::FunctionRef<absl::Status(TableRows&)>;
// Gives some rows to its argument in batches of under 4 MiB, from the first on each time.
using Batches = absl::FunctionRef<absl::Status(BatchConsumer)>;

// A batch of so many bytes, at 8 or more a cell, leaves room in a change for its labels' names.
inline constexpr size_t kMaxBatchBytes = 960 << 10;
inline constexpr int kMaxBatchRows = 1024;

// Cuts `rows` into batches that any call takes.
absl::Status ForEachBatch(const TableRows& rows, BatchConsumer consume,
                          int max_rows = kMaxBatchRows);

bool FitsOneBatch(const TableRows& rows, int max_rows);

// Each sends `first`, whose `columns` have just their names, and then the rows as often as needed.
absl::StatusOr<v1::SurveyTableResponse> Survey(const Connection& connection,
                                               const v1::SurveyTableRequest& first,
                                               Batches batches);
absl::StatusOr<v1::SurveySequenceResponse> Survey(const Connection& connection,
                                                  const v1::SurveySequenceRequest& first,
                                                  Batches batches);

// Makes a call with `rows` as the request's columns, and copies no cell.
template <typename Request>
absl::Status WithColumns(Request& request, TableRows& rows,
                         absl::FunctionRef<absl::Status()> call) {
  request.clear_columns();
  for (v1::TableColumn& column : rows) request.add_columns()->Swap(&column);
  absl::Status status = call();
  for (size_t i = 0; i < rows.size(); ++i) request.mutable_columns(i)->Swap(&rows[i]);
  return status;
}

size_t CountRows(const TableRows& rows);

// Splits the server's "row 7, ..." into 7 and the rest. Nothing if the text names no row.
std::optional<std::pair<uint64_t, absl::string_view>> SplitAtRow(absl::string_view text);
// The server counts rows from the start of its call, before which `first` rows have come.
absl::Status CountingFrom(uint64_t first, const absl::Status& status);

}  // namespace sdm::client
