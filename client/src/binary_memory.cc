#include "sdm/binary_memory.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "client/src/request_for.h"
#include "common/defaults.h"
#include "common/status_macros.h"

namespace sdm::client {
namespace {

// Larger calls are no faster, and they make a memory's other users wait longer.
constexpr size_t kRowsPerCall = 512;

// The server sees only bytes, and rows a few bits short would take as many.
absl::Status CheckWidth(absl::string_view what, const BitRows& rows, size_t width) {
  if (rows.empty() || rows.width() == width) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat("the rows of ", what, " have ", rows.width(),
                                                 " bits, but the memory takes ", width));
}

absl::StatusOr<v1::BinaryMemory> SendCreate(const Connection& connection, const std::string& name,
                                            v1::BinaryConfig config, const BitRows& patterns,
                                            bool validate_only) {
  if (config.address_bits() == 0) config.set_address_bits(patterns.width());
  if (patterns.empty()) {
    auto request = CreateRequest<v1::CreateBinaryMemoryRequest>(name, config);
    request.set_validate_only(validate_only);
    return Fetch(connection, request, &v1::CreateBinaryMemoryResponse::binary_memory);
  }

  SDM_RETURN_IF_ERROR(CheckWidth("the patterns", patterns, config.address_bits()));
  auto first = CreateRequest<v1::CreateSeededMemoryRequest>(name, config);
  first.set_validate_only(validate_only);
  first.set_pattern_count(patterns.size());
  const auto send_patterns = [&](Connection::Send send) -> absl::Status {
    const size_t step = std::max<size_t>(1, kMaxChangeBytes / patterns.row_bytes());
    v1::CreateSeededMemoryRequest part;
    for (size_t row = 0; row < patterns.size() && !validate_only; row += step) {
      part.set_patterns(patterns.Slice(row, step).packed());
      SDM_RETURN_IF_ERROR(send(part));
    }
    return absl::OkStatus();
  };
  v1::CreateSeededMemoryResponse response;
  SDM_RETURN_IF_ERROR(connection.Upload(first, send_patterns, response));
  return response.binary_memory();
}

size_t RowsPerRead(const v1::BinaryMemory& memory, const ReadOptions& options) {
  const size_t bits = memory.config().data_bits();
  double reply_bytes = 16 + static_cast<double>(bits) / 8;
  if (options.with_sums) reply_bytes += 8.0 * static_cast<double>(bits);
  if (options.with_probabilities) reply_bytes += 8.0 * static_cast<double>(bits);
  if (options.with_selected) {
    // A partly known cue may select several times the usual number.
    reply_bytes += memory.has_expected_selected()
                       ? 5 * memory.expected_selected() * (options.mask.empty() ? 2 : 16)
                       : 5 * static_cast<double>(memory.config().locations());
  }
  const size_t by_work = kRowsPerCall / std::clamp(options.iterations, 1U, 8U);
  const auto by_reply = static_cast<size_t>(0.9 * kMaxMessageBytes / reply_bytes);
  return std::max<size_t>(1, std::min<size_t>({by_work, by_reply, memory.max_write_rows()}));
}

}  // namespace

absl::StatusOr<BinaryMemory> BinaryMemory::Create(const Connection& connection,
                                                  const std::string& name,
                                                  const v1::BinaryConfig& config,
                                                  const BitRows& patterns) {
  SDM_ASSIGN_OR_RETURN(v1::BinaryMemory created,
                       SendCreate(connection, name, config, patterns, false));
  return BinaryMemory(connection, std::move(created));
}

absl::StatusOr<v1::BinaryMemory> BinaryMemory::DryRun(const Connection& connection,
                                                      const std::string& name,
                                                      const v1::BinaryConfig& config,
                                                      const BitRows& patterns) {
  return SendCreate(connection, name, config, patterns, true);
}

absl::StatusOr<BinaryMemory> BinaryMemory::Open(const Connection& connection,
                                                const std::string& name) {
  SDM_ASSIGN_OR_RETURN(auto found, Fetch(connection, RequestFor<v1::GetBinaryMemoryRequest>(name),
                                         &v1::GetBinaryMemoryResponse::binary_memory));
  return BinaryMemory(connection, std::move(found));
}

absl::StatusOr<WriteResult> BinaryMemory::Write(const BitRows& addresses, const BitRows& data,
                                                const WriteOptions& options) const {
  SDM_RETURN_IF_ERROR(CheckWidth("the addresses", addresses, description_.config().address_bits()));
  SDM_RETURN_IF_ERROR(CheckWidth("the data", data, description_.config().data_bits()));
  if (data.width() > 0 && data.size() != addresses.size()) {
    return absl::InvalidArgumentError(absl::StrCat(
        "there are ", addresses.size(), " addresses but ", data.size(), " rows of data"));
  }
  if (addresses.empty()) return WriteResult();
  const size_t step =
      std::min<size_t>({kRowsPerCall, description_.max_write_rows(),
                        kMaxChangeBytes / (addresses.row_bytes() + data.row_bytes())});
  auto request = RequestFor<v1::WriteRequest>(description_.memory());
  Load load(options.request_id);
  WriteResult result;
  for (uint32_t pass = 0; pass < options.passes; ++pass) {
    for (size_t row = 0; row < addresses.size(); row += step) {
      request.set_request_id(load.NextRequestId());
      request.set_addresses(addresses.Slice(row, step).packed());
      request.set_data(data.Slice(row, step).packed());
      v1::WriteResponse response;
      SDM_RETURN_IF_ERROR(
          load.Record(connection_.Call(request, response), std::min(step, addresses.size() - row)));
      result.rows += response.rows();
      result.unstored_rows += response.unstored_rows();
      if (options.progress) options.progress(result.rows, addresses.size() * options.passes);
    }
  }
  return result;
}

absl::StatusOr<ReadResult> BinaryMemory::Read(const BitRows& addresses,
                                              const ReadOptions& options) const {
  const v1::BinaryConfig& config = description_.config();
  SDM_RETURN_IF_ERROR(CheckWidth("the addresses", addresses, config.address_bits()));
  SDM_RETURN_IF_ERROR(CheckWidth("the mask", options.mask, config.address_bits()));
  if (options.mask.size() > 1 && options.mask.size() != addresses.size()) {
    return absl::InvalidArgumentError(absl::StrCat("the mask has ", options.mask.size(),
                                                   " rows; give one for all addresses, or ",
                                                   addresses.size()));
  }
  auto request = RequestFor<v1::ReadRequest>(description_.memory());
  request.set_rule(options.rule);
  request.set_threshold(options.threshold);
  request.set_iterations(options.iterations);
  request.set_with_sums(options.with_sums);
  request.set_with_probabilities(options.with_probabilities);
  request.set_with_selected(options.with_selected);

  ReadResult result{.data = BitRows(config.data_bits())};
  const size_t step = RowsPerRead(description_, options);
  for (size_t row = 0; row < addresses.size(); row += step) {
    request.set_addresses(addresses.Slice(row, step).packed());
    request.set_mask(options.mask.Slice(options.mask.size() == 1 ? 0 : row, step).packed());
    v1::ReadResponse response;
    SDM_RETURN_IF_ERROR(connection_.Call(request, response));
    SDM_ASSIGN_OR_RETURN(
        const BitRows rows,
        BitRows::FromPacked(config.data_bits(), std::move(*response.mutable_data())));
    result.data.Append(rows);
    response.clear_data();
    result.details.MergeFrom(response);
    if (options.progress) options.progress(result.data.size(), addresses.size());
  }
  return result;
}

absl::StatusOr<v1::GetBinaryStatsResponse> BinaryMemory::Stats() const {
  const auto request = RequestFor<v1::GetBinaryStatsRequest>(description_.memory());
  v1::GetBinaryStatsResponse response;
  SDM_RETURN_IF_ERROR(connection_.Call(request, response));
  return response;
}

absl::Status BinaryMemory::Export(
    absl::FunctionRef<absl::Status(const v1::ExportBinaryMemoryResponse&)> consume) const {
  v1::ExportBinaryMemoryResponse part;
  return connection_.Download(RequestFor<v1::ExportBinaryMemoryRequest>(description_.memory()),
                              part, [&] { return consume(part); });
}

}  // namespace sdm::client
