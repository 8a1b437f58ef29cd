#include "sdm/table_memory.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "client/src/request_for.h"
#include "common/defaults.h"
#include "common/status_macros.h"

namespace sdm::client {
namespace {

using Columns = google::protobuf::RepeatedPtrField<v1::TableColumn>;

// Larger calls are no faster, and a reply must fit even with the most classes.
constexpr int kRowsPerCall = 1024;
// More than protobuf spends on a text's tag and length, and on a column's.
constexpr size_t kTextFraming = 4;
constexpr size_t kColumnFraming = 16;

absl::StatusOr<int> CountRows(const TableRows& rows) {
  const auto size = [](const v1::TableColumn& column) {
    return column.numbers_size() + column.texts_size();
  };
  for (const v1::TableColumn& column : rows) {
    if (column.numbers_size() > 0 && column.texts_size() > 0) {
      return absl::InvalidArgumentError(
          absl::StrCat("column '", column.name(), "' has both numbers and texts; give one"));
    }
    if (size(column) != size(rows[0])) {
      return absl::InvalidArgumentError(absl::StrCat("column '", column.name(), "' has ",
                                                     size(column), " cells, but column '",
                                                     rows[0].name(), "' has ", size(rows[0])));
    }
  }
  return rows.empty() ? 0 : size(rows[0]);
}

// Copies as many rows from `first` on as fit one call, at least one, and returns the next row.
int CopyRowsForCall(const TableRows& rows, int first, int count, Columns& out) {
  size_t bytes = 0;
  for (const v1::TableColumn& column : rows) bytes += column.name().size() + kColumnFraming;
  int end = first;
  for (; end < std::min(count, first + kRowsPerCall); ++end) {
    for (const v1::TableColumn& column : rows) {
      bytes += column.texts().empty() ? sizeof(double) : column.texts(end).size() + kTextFraming;
    }
    if (bytes > kMaxChangeBytes && end > first) break;
  }
  out.Clear();
  for (const v1::TableColumn& column : rows) {
    v1::TableColumn& part = *out.Add();
    part.set_name(column.name());
    if (column.texts().empty()) {
      part.mutable_numbers()->Add(column.numbers().begin() + first, column.numbers().begin() + end);
    } else {
      part.mutable_texts()->Add(column.texts().begin() + first, column.texts().begin() + end);
    }
  }
  return end;
}

// The server counts rows from the start of its call.
absl::Status WithOffset(const absl::Status& status, int first) {
  if (first == 0 || !absl::IsInvalidArgument(status)) return status;
  return {status.code(), absl::StrCat(status.message(), " (the batch began at row ", first, ")")};
}

void AddScore(const v1::TableScore& part, v1::TableScore& total) {
  if (part.scored_rows() == 0) return;
  total.set_scored_rows(total.scored_rows() + part.scored_rows());
  const double weight =
      static_cast<double>(part.scored_rows()) / static_cast<double>(total.scored_rows());
  const auto mean = [weight](double so_far, double added) {
    return so_far + (added - so_far) * weight;
  };
  if (part.has_mae()) {
    total.set_mae(mean(total.mae(), part.mae()));
    total.set_baseline_mae(mean(total.baseline_mae(), part.baseline_mae()));
    return;
  }
  total.set_accuracy(mean(total.accuracy(), part.accuracy()));
  total.set_baseline_accuracy(mean(total.baseline_accuracy(), part.baseline_accuracy()));
  total.set_log_loss(mean(total.log_loss(), part.log_loss()));
  total.set_baseline_log_loss(mean(total.baseline_log_loss(), part.baseline_log_loss()));
}

void AddOutcome(const v1::LearnTableResponse& part, v1::LearnTableResponse& total) {
  total.set_rows(total.rows() + part.rows());
  total.set_unlabelled_rows(total.unlabelled_rows() + part.unlabelled_rows());
  AddScore(part.class_score(), *total.mutable_class_score());
  AddScore(part.number_score(), *total.mutable_number_score());
  if (!part.has_class_score()) total.clear_class_score();
  if (!part.has_number_score()) total.clear_number_score();
}

}  // namespace

v1::TableColumn NumberColumn(const std::string& name, const std::vector<double>& cells) {
  v1::TableColumn column;
  column.set_name(name);
  column.mutable_numbers()->Add(cells.begin(), cells.end());
  return column;
}

v1::TableColumn TextColumn(const std::string& name, const std::vector<std::string>& cells) {
  v1::TableColumn column;
  column.set_name(name);
  column.mutable_texts()->Add(cells.begin(), cells.end());
  return column;
}

absl::StatusOr<TableMemory> TableMemory::Create(const Connection& connection,
                                                const std::string& name,
                                                const v1::TableConfig& config) {
  SDM_ASSIGN_OR_RETURN(auto created,
                       Fetch(connection, CreateRequest<v1::CreateTableMemoryRequest>(name, config),
                             &v1::CreateTableMemoryResponse::table_memory));
  return TableMemory(connection, std::move(created));
}

absl::StatusOr<TableMemory> TableMemory::Open(const Connection& connection,
                                              const std::string& name) {
  SDM_ASSIGN_OR_RETURN(auto found, Fetch(connection, RequestFor<v1::GetTableMemoryRequest>(name),
                                         &v1::GetTableMemoryResponse::table_memory));
  return TableMemory(connection, std::move(found));
}

absl::StatusOr<v1::TableMemory> TableMemory::Stats() const {
  return Fetch(connection_, RequestFor<v1::GetTableMemoryRequest>(description_.memory()),
               &v1::GetTableMemoryResponse::table_memory);
}

absl::StatusOr<v1::LearnTableResponse> TableMemory::Learn(const TableRows& rows,
                                                          const std::string& request_id) const {
  Load load(request_id);
  v1::LearnTableResponse total;
  SDM_RETURN_IF_ERROR(Learn(rows, load, total));
  return total;
}

absl::Status TableMemory::Learn(const TableRows& rows, Load& load,
                                v1::LearnTableResponse& total) const {
  SDM_ASSIGN_OR_RETURN(const int count, CountRows(rows));
  auto request = RequestFor<v1::LearnTableRequest>(description_.memory());
  for (int first = 0, end = 0; first < count; first = end) {
    end = CopyRowsForCall(rows, first, count, *request.mutable_columns());
    request.set_request_id(load.NextRequestId());
    v1::LearnTableResponse part;
    SDM_RETURN_IF_ERROR(
        load.Record(WithOffset(connection_.Call(request, part), first), end - first));
    AddOutcome(part, total);
  }
  return absl::OkStatus();
}

absl::StatusOr<v1::PredictTableResponse> TableMemory::Predict(const TableRows& rows) const {
  SDM_ASSIGN_OR_RETURN(const int count, CountRows(rows));
  auto request = RequestFor<v1::PredictTableRequest>(description_.memory());
  v1::PredictTableResponse all;
  for (int first = 0, end = 0; first < count; first = end) {
    end = CopyRowsForCall(rows, first, count, *request.mutable_columns());
    v1::PredictTableResponse part;
    SDM_RETURN_IF_ERROR(WithOffset(connection_.Call(request, part), first));
    if (first > 0 && part.classes_size() != all.classes_size()) {
      return absl::AbortedError("the memory's classes changed during the prediction; try again");
    }
    all.clear_classes();
    all.MergeFrom(part);
  }
  return all;
}

absl::StatusOr<v1::ExplainTableResponse> TableMemory::Explain() const {
  v1::ExplainTableResponse response;
  SDM_RETURN_IF_ERROR(
      connection_.Call(RequestFor<v1::ExplainTableRequest>(description_.memory()), response));
  return response;
}

}  // namespace sdm::client
