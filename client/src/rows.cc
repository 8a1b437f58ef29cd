#include "sdm/rows.h"

#include <algorithm>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "common/status_macros.h"
#include "common/text_cells.h"

namespace sdm::client {
namespace {

// The end of the rows from `first` to `last` that fit one change, and at least one.
int EndOfBatch(const TableRows& rows, int first, int last) {
  // More than protobuf spends on a text's end, and on a column's tags and lengths.
  constexpr size_t kTextFraming = 4;
  constexpr size_t kColumnFraming = 32;
  size_t bytes = 0;
  for (const v1::TableColumn& column : rows) bytes += column.name().size() + kColumnFraming;
  for (int end = first; end < last; ++end) {
    for (const v1::TableColumn& column : rows) {
      bytes += CountTexts(column) == 0
                   ? sizeof(double)
                   : std::max(sizeof(double), TextAt(column, end).size() + kTextFraming);
    }
    if (bytes > kMaxBatchBytes && end > first) return end;
  }
  return last;
}

template <typename Response, typename Request>
absl::StatusOr<Response> SendSurvey(const Connection& connection, const Request& first,
                                    Batches batches) {
  const auto produce = [&](Connection::Send send) {
    Request next;
    int sent = 0;
    const auto send_batch = [&](TableRows& rows) {
      ++sent;
      return WithColumns(next, rows, [&] { return send(next); });
    };
    SDM_RETURN_IF_ERROR(batches(send_batch));
    next.set_again(true);
    return sent > 1 ? batches(send_batch) : absl::OkStatus();
  };
  Response response;
  SDM_RETURN_IF_ERROR(connection.Upload(first, produce, response));
  return response;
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

size_t CountRows(const TableRows& rows) { return rows.empty() ? 0 : CountCells(rows[0]); }

absl::Status ForEachBatch(const TableRows& rows, BatchConsumer consume, int max_rows) {
  SDM_RETURN_IF_ERROR(CheckShape(rows, rows));
  const auto count = static_cast<int>(CountRows(rows));
  TableRows batch(rows.size());
  for (int first = 0, end = 0; first < count; first = end) {
    end = EndOfBatch(rows, first, first + std::min(count - first, max_rows));
    for (size_t i = 0; i < rows.size(); ++i) {
      const v1::TableColumn& column = rows[i];
      batch[i].set_name(column.name());
      ClearCells(batch[i]);
      if (end - first == count && column.texts().empty()) {
        batch[i] = column;
      } else if (CountTexts(column) == 0) {
        batch[i].mutable_numbers()->Add(column.numbers().begin() + first,
                                        column.numbers().begin() + end);
      } else {
        for (int row = first; row < end; ++row) PackText(TextAt(column, row), batch[i]);
      }
    }
    SDM_RETURN_IF_ERROR(consume(batch));
  }
  return absl::OkStatus();
}

bool FitsOneBatch(const TableRows& rows, int max_rows) {
  const auto count = static_cast<int>(CountRows(rows));
  return count <= max_rows && CheckShape(rows, rows).ok() && EndOfBatch(rows, 0, count) == count;
}

absl::StatusOr<v1::SurveyTableResponse> Survey(const Connection& connection,
                                               const v1::SurveyTableRequest& first,
                                               Batches batches) {
  return SendSurvey<v1::SurveyTableResponse>(connection, first, batches);
}

absl::StatusOr<v1::SurveySequenceResponse> Survey(const Connection& connection,
                                                  const v1::SurveySequenceRequest& first,
                                                  Batches batches) {
  return SendSurvey<v1::SurveySequenceResponse>(connection, first, batches);
}

std::optional<std::pair<uint64_t, absl::string_view>> SplitAtRow(absl::string_view text) {
  if (!absl::ConsumePrefix(&text, "row ")) return std::nullopt;
  const size_t end = std::min(text.find_first_not_of("0123456789"), text.size());
  uint64_t row = 0;
  if (!absl::SimpleAtoi(text.substr(0, end), &row)) return std::nullopt;
  return std::pair(row, text.substr(end));
}

absl::Status CountingFrom(uint64_t first, const absl::Status& status) {
  const auto place = SplitAtRow(status.message());
  if (!place) return status;
  return {status.code(), absl::StrCat("row ", first + place->first, place->second)};
}

}  // namespace sdm::client
