#include "sdm/binary_memory.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "client/src/request_for.h"
#include "common/binary_limits.h"
#include "common/defaults.h"
#include "common/status_macros.h"

namespace sdm::client {
namespace {

// Larger calls are no faster, and they make a memory's other users wait longer.
size_t RowsPerCall(const v1::BinaryMemory& memory) {
  const bool grows = memory.config().addresses() == v1::ADDRESS_KIND_GROWN;
  return std::min<size_t>(grows ? 4096 : 512, memory.max_write_rows());
}

// How many rows from `first` on fit one change, if each takes `row_bytes` beside its key.
size_t RowsThatFit(size_t first, size_t most, size_t row_bytes, std::span<const std::string> keys) {
  constexpr size_t kKeyFramingBytes = 3;
  size_t rows = 0;
  for (size_t bytes = 0; rows < most; ++rows) {
    bytes += row_bytes + (keys.empty() ? 0 : keys[first + rows].size() + kKeyFramingBytes);
    if (bytes > kMaxChangeBytes) break;
  }
  return rows;
}

absl::Status CheckOneForEachRow(absl::string_view what, size_t entries, size_t rows) {
  if (entries == rows) return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat("there are ", rows, " addresses but ", entries, " ", what));
}

// The server would refuse these too, but only after the calls before them had gone in.
absl::Status CheckLimits(std::span<const std::string> keys, std::span<const uint32_t> weights) {
  const auto long_key =
      std::ranges::find_if(keys, [](const std::string& key) { return key.size() > kMaxKeyBytes; });
  if (long_key != keys.end()) {
    return absl::InvalidArgumentError(absl::StrCat("the key of row ", long_key - keys.begin(),
                                                   " has ", long_key->size(),
                                                   " bytes; the limit is ", kMaxKeyBytes));
  }
  const auto bad = std::ranges::find_if(
      weights, [](uint32_t weight) { return weight < 1 || weight > kMaxWeight; });
  if (bad == weights.end()) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat("the weight of row ", bad - weights.begin(),
                                                 " is ", *bad, "; it must be from 1 to ",
                                                 kMaxWeight));
}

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
    for (size_t row = 0; row < patterns.size(); row += step) {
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
  const double reply_bytes_of_row = 16 + static_cast<double>(bits) / 8;
  double reply_bytes = reply_bytes_of_row;
  if (options.with_sums) reply_bytes += 8.0 * static_cast<double>(bits);
  if (options.with_probabilities) reply_bytes += 8.0 * static_cast<double>(bits);
  if (memory.config().addresses() == v1::ADDRESS_KIND_GROWN) {
    constexpr double kSelectedBytes = 32 * 5;
    reply_bytes +=
        kSelectedBytes + (reply_bytes_of_row + kMaxKeyBytes) * options.matches + kMaxKeyBytes;
  } else if (options.with_selected) {
    // A partly known cue may select several times the usual number.
    reply_bytes += memory.has_expected_selected()
                       ? 5 * memory.expected_selected() * (options.mask.empty() ? 2 : 16)
                       : 5 * static_cast<double>(memory.config().locations());
  }
  const size_t by_work = RowsPerCall(memory) / std::clamp(options.iterations, 1U, 8U);
  const auto by_reply = static_cast<size_t>(0.9 * kMaxMessageBytes / reply_bytes);
  return std::max<size_t>(1, std::min(by_work, by_reply));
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

absl::StatusOr<BinaryMemory> BinaryMemory::OpenOrCreate(const Connection& connection,
                                                        const std::string& name,
                                                        const v1::BinaryConfig& config) {
  absl::StatusOr<BinaryMemory> memory = Open(connection, name);
  if (absl::IsNotFound(memory.status())) memory = Create(connection, name, config);
  // Another client may have been first.
  return absl::IsAlreadyExists(memory.status()) ? Open(connection, name) : memory;
}

absl::StatusOr<BinaryMemory> BinaryMemory::Import(
    const Connection& connection, const std::string& name, const v1::BinaryExportHeader& header,
    absl::FunctionRef<absl::Status(Consume)> produce) {
  auto first = RequestFor<v1::ImportBinaryMemoryRequest>(name);
  first.set_request_id(RandomId());
  *first.mutable_locations()->mutable_header() = header;
  const auto send_parts = [&](Connection::Send send) {
    v1::ImportBinaryMemoryRequest request;
    return produce([&](const v1::ExportBinaryMemoryResponse& part) {
      *request.mutable_locations() = part;
      return send(request);
    });
  };
  v1::ImportBinaryMemoryResponse response;
  SDM_RETURN_IF_ERROR(connection.Upload(first, send_parts, response));
  return BinaryMemory(connection, response.binary_memory());
}

absl::StatusOr<WriteResult> BinaryMemory::Write(const BitRows& addresses, const BitRows& data,
                                                const WriteOptions& options) const {
  const std::vector<std::string>& keys = options.keys;
  const std::vector<uint32_t>& weights = options.weights;
  const size_t rows = addresses.size();
  SDM_RETURN_IF_ERROR(CheckWidth("the addresses", addresses, description_.config().address_bits()));
  SDM_RETURN_IF_ERROR(CheckWidth("the data", data, description_.config().data_bits()));
  if (data.width() > 0) SDM_RETURN_IF_ERROR(CheckOneForEachRow("rows of data", data.size(), rows));
  if (!keys.empty()) SDM_RETURN_IF_ERROR(CheckOneForEachRow("keys", keys.size(), rows));
  if (!weights.empty()) SDM_RETURN_IF_ERROR(CheckOneForEachRow("weights", weights.size(), rows));
  SDM_RETURN_IF_ERROR(CheckLimits(keys, weights));

  constexpr size_t kWeightBytes = 5;
  const size_t row_bytes =
      addresses.row_bytes() + data.row_bytes() + (weights.empty() ? 0 : kWeightBytes);
  auto request = RequestFor<v1::WriteRequest>(description_.memory());
  Load load(options.request_id);
  WriteResult result;
  for (uint32_t pass = 0; pass < options.passes; ++pass) {
    const bool is_last = pass + 1 == options.passes;
    request.set_read_back(options.read_back && is_last);
    for (size_t row = 0, count = 0; row < rows; row += count) {
      count = RowsThatFit(row, std::min(RowsPerCall(description_), rows - row), row_bytes, keys);
      request.set_request_id(load.NextRequestId());
      request.set_addresses(addresses.Slice(row, count).packed());
      request.set_data(data.Slice(row, count).packed());
      if (!keys.empty()) request.mutable_keys()->Assign(&keys[row], &keys[row] + count);
      if (!weights.empty()) request.mutable_weights()->Assign(&weights[row], &weights[row] + count);
      v1::WriteResponse response;
      SDM_RETURN_IF_ERROR(load.Record(connection_.Call(request, response), count));
      result.rows += response.rows();
      result.unstored_rows += response.unstored_rows();
      result.checked_rows += is_last ? response.checked_rows() : 0;
      result.misread_rows += is_last ? response.misread_rows() : 0;
      if (options.progress) options.progress(result.rows, rows * options.passes);
    }
  }
  return result;
}

absl::StatusOr<EraseResult> BinaryMemory::Erase(const BitRows& addresses,
                                                const EraseOptions& options) const {
  SDM_RETURN_IF_ERROR(CheckWidth("the addresses", addresses, description_.config().address_bits()));
  return SendErase(addresses, {}, options);
}

absl::StatusOr<EraseResult> BinaryMemory::EraseKeys(std::span<const std::string> keys,
                                                    const EraseOptions& options) const {
  SDM_RETURN_IF_ERROR(CheckLimits(keys, {}));
  return SendErase({}, keys, options);
}

absl::StatusOr<EraseResult> BinaryMemory::SendErase(const BitRows& addresses,
                                                    std::span<const std::string> keys,
                                                    const EraseOptions& options) const {
  const size_t rows = addresses.size() + keys.size();
  auto request = RequestFor<v1::EraseRequest>(description_.memory());
  Load load(options.request_id);
  EraseResult result;
  for (size_t row = 0, count = 0; row < rows; row += count) {
    count = RowsThatFit(row, std::min(RowsPerCall(description_), rows - row), addresses.row_bytes(),
                        keys);
    request.set_request_id(load.NextRequestId());
    request.set_addresses(addresses.Slice(row, count).packed());
    if (!keys.empty()) request.mutable_keys()->Assign(&keys[row], &keys[row] + count);
    v1::EraseResponse response;
    SDM_RETURN_IF_ERROR(load.Record(connection_.Call(request, response), count));
    result.erased_locations += response.erased_locations();
    result.missing_rows += response.missing_rows();
    if (options.progress) options.progress(row + count, rows);
  }
  return result;
}

absl::StatusOr<ReadResult> BinaryMemory::Read(const BitRows& addresses,
                                              const ReadOptions& options) const {
  ReadResult result{.data = BitRows(description_.config().data_bits())};
  SDM_RETURN_IF_ERROR(ReadInParts(addresses, options, [&](const ReadResult& part) {
    result.data.Append(part.data);
    result.details.MergeFrom(part.details);
    return absl::OkStatus();
  }));
  return result;
}

absl::Status BinaryMemory::ReadInParts(
    const BitRows& addresses, const ReadOptions& options,
    absl::FunctionRef<absl::Status(const ReadResult&)> consume) const {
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
  request.set_matches(options.matches);

  const size_t step = RowsPerRead(description_, options);
  for (size_t row = 0; row < addresses.size(); row += step) {
    request.set_addresses(addresses.Slice(row, step).packed());
    request.set_mask(options.mask.Slice(options.mask.size() == 1 ? 0 : row, step).packed());
    ReadResult part;
    SDM_RETURN_IF_ERROR(connection_.Call(request, part.details));
    SDM_ASSIGN_OR_RETURN(
        part.data,
        BitRows::FromPacked(config.data_bits(), std::exchange(*part.details.mutable_data(), "")));
    SDM_RETURN_IF_ERROR(consume(part));
    if (options.progress) options.progress(row + part.data.size(), addresses.size());
  }
  return absl::OkStatus();
}

absl::StatusOr<v1::GetBinaryStatsResponse> BinaryMemory::Stats() const {
  const auto request = RequestFor<v1::GetBinaryStatsRequest>(description_.memory());
  v1::GetBinaryStatsResponse response;
  SDM_RETURN_IF_ERROR(connection_.Call(request, response));
  return response;
}

absl::StatusOr<v1::ListInformativeLocationsResponse> BinaryMemory::InformativeLocations(
    const InformativeOptions& options) const {
  auto request = RequestFor<v1::ListInformativeLocationsRequest>(description_.memory());
  request.set_data_bit(options.data_bit);
  request.set_count(options.count);
  if (options.min_writes) request.set_min_writes(*options.min_writes);
  v1::ListInformativeLocationsResponse response;
  SDM_RETURN_IF_ERROR(connection_.Call(request, response));
  return response;
}

absl::Status BinaryMemory::Export(Consume consume) const {
  v1::ExportBinaryMemoryResponse part;
  return connection_.Download(RequestFor<v1::ExportBinaryMemoryRequest>(description_.memory()),
                              part, [&] { return consume(part); });
}

}  // namespace sdm::client
