#include "server/binary/binary_steps.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "common/defaults.h"
#include "core/binary/inspection.h"

namespace sdm::server {
namespace {

void AppendAddress(const BinaryMemory& memory, uint32_t location, std::string& out) {
  const size_t row_bytes = PackedBytes(memory.config().address_bits);
  out.resize(out.size() + row_bytes);
  memory.addresses().GetAddress(
      location, {reinterpret_cast<uint8_t*>(&out[out.size() - row_bytes]), row_bytes});
}

}  // namespace

absl::StatusOr<std::string> ReceivePatterns(Call& call,
                                            const v1::CreateSeededMemoryRequest& request,
                                            const BinaryConfig& config, Reservation& upload) {
  const size_t expected_bytes = request.pattern_count() * PackedBytes(config.address_bits);
  SDM_RETURN_IF_ERROR(upload.Grow(expected_bytes));
  std::string patterns = request.patterns();
  patterns.reserve(expected_bytes);
  for (v1::CreateSeededMemoryRequest part; patterns.size() <= expected_bytes;) {
    SDM_ASSIGN_OR_RETURN(const bool arrived, call.Receive(part));
    if (!arrived) break;
    patterns += part.patterns();
  }
  if (patterns.size() != expected_bytes) {
    return absl::InvalidArgumentError(
        absl::StrCat("patterns has ", patterns.size(), " bytes, but ", request.pattern_count(),
                     " rows of ", config.address_bits, " bits take ", expected_bytes));
  }
  return patterns;
}

absl::Status CheckReplySize(const v1::ReadRequest& request, const BinaryMemory& memory,
                            size_t rows) {
  const BinaryConfig& config = memory.config();
  size_t row_bytes = PackedBytes(config.data_bits);
  if (request.with_sums()) row_bytes += config.data_bits * sizeof(double);
  if (request.with_probabilities()) row_bytes += config.data_bits * sizeof(double);
  size_t max_rows = kMaxMessageBytes / row_bytes;
  if (request.with_selected()) max_rows = std::min<size_t>(max_rows, memory.max_write_rows());
  if (rows <= max_rows) return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat("the reply to ", rows, " rows would pass the limit of ", kMaxMessageBytes,
                   " bytes; read fewer than ", max_rows, " in one call"));
}

absl::Status FindInformativeLocations(const BinaryMemory& memory,
                                      const v1::ListInformativeLocationsRequest& request,
                                      v1::ListInformativeLocationsResponse& response) {
  if (request.count() > 1000) {
    return absl::InvalidArgumentError(
        absl::StrCat("count is ", request.count(), "; the limit is 1000"));
  }
  SDM_ASSIGN_OR_RETURN(
      const std::vector<InformativeLocation> best,
      MostInformativeLocations(
          memory, request.data_bit(), InformativeCount(request),
          request.has_min_writes() ? std::optional(request.min_writes()) : std::nullopt));
  for (const InformativeLocation& found : best) {
    v1::ListInformativeLocationsResponse::Location& out = *response.add_locations();
    out.set_location(memory.range().first + found.location);
    AppendAddress(memory, found.location, *out.mutable_address());
    out.set_writes(found.writes);
    out.set_probability(found.probability);
    out.set_r(found.informative_share);
    out.set_weight(found.weight);
  }
  if (memory.totals().rows > 0) response.set_prior(memory.totals().Prior(request.data_bit()));
  return absl::OkStatus();
}

void ExportLocations(const BinaryMemory& memory, uint32_t first,
                     v1::ExportBinaryMemoryResponse& part) {
  const size_t bits = memory.config().data_bits;
  const size_t location_bytes =
      PackedBytes(memory.config().address_bits) + sizeof(uint64_t) + bits * part.counter_bytes();
  const size_t count = std::min<size_t>(memory.range().count - first, (2 << 20) / location_bytes);
  part.clear_addresses();
  part.clear_writes();
  std::vector<int64_t> storage((count * bits * part.counter_bytes() + 7) / 8);
  const CounterRow all{storage.data(), part.counter_bytes(), count * bits};
  for (uint32_t i = 0; i < count; ++i) {
    AppendAddress(memory, first + i, *part.mutable_addresses());
    part.add_writes(memory.counters().writes(first + i));
    memory.counters().row(first + i).Visit([&](auto from) {
      all.Visit([&](auto to) { std::copy_n(from.begin(), bits, to.begin() + i * bits); });
    });
  }
  part.set_counters(storage.data(), all.length * all.counter_bytes);
}

}  // namespace sdm::server
