#include "sdm/continuous_memory.h"

#include "absl/strings/str_format.h"
#include "client/src/real_calls.h"
#include "common/status_macros.h"
#include "sdm/load.h"

namespace sdm::client {

absl::Status ContinuousMemory::Write(RealRows addresses, RealRows data,
                                     const TrainingOptions& options) const {
  const size_t address_width = description_.config().address_width();
  const size_t data_width = description_.config().data_width();
  SDM_ASSIGN_OR_RETURN(const size_t rows, CountRows("the addresses", addresses, address_width));
  SDM_ASSIGN_OR_RETURN(const size_t data_rows, CountRows("the data", data, data_width));
  if (rows != data_rows) {
    return absl::InvalidArgumentError(
        absl::StrFormat("there are %d addresses but %d rows of data", rows, data_rows));
  }
  const size_t step = RowsPerCall(description_.learned(), address_width + data_width);
  auto request = RequestFor<v1::WriteContinuousRequest>(description_.memory());
  if (options.temperature) *request.mutable_temperature() = ScheduleOf(options, rows);
  Load load(options.request_id);
  for (uint32_t pass = 0; pass < options.passes; ++pass) {
    for (size_t row = 0; row < rows || request.has_temperature(); row += step) {
      request.set_request_id(load.NextRequestId());
      SetRows(addresses, address_width, row, step, *request.mutable_addresses());
      SetRows(data, data_width, row, step, *request.mutable_data());
      v1::WriteContinuousResponse response;
      SDM_RETURN_IF_ERROR(
          load.Record(connection_.Call(request, response), std::min(step, rows - row)));
      request.clear_temperature();
      if (options.progress) options.progress(load.rows_done(), rows * options.passes);
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<v1::ReadContinuousResponse> ContinuousMemory::Read(RealRows addresses) const {
  const size_t width = description_.config().address_width();
  SDM_ASSIGN_OR_RETURN(const size_t rows, CountRows("the addresses", addresses, width));
  const size_t step = RowsPerCall(description_.learned(), width);
  auto request = RequestFor<v1::ReadContinuousRequest>(description_.memory());
  v1::ReadContinuousResponse all;
  for (size_t row = 0; row < rows; row += step) {
    SetRows(addresses, width, row, step, *request.mutable_addresses());
    v1::ReadContinuousResponse response;
    SDM_RETURN_IF_ERROR(connection_.Call(request, response));
    all.MergeFrom(response);
  }
  return all;
}

absl::Status ContinuousMemory::Export(LocationConsumer consume) const {
  v1::ExportContinuousMemoryResponse part;
  return connection_.Download(RequestFor<v1::ExportContinuousMemoryRequest>(description_.memory()),
                              part, [&] { return consume(part.locations()); });
}

}  // namespace sdm::client
