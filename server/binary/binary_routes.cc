#include <algorithm>

#include "absl/strings/str_cat.h"
#include "common/defaults.h"
#include "server/binary/binary_kind.h"
#include "server/binary/binary_messages.h"
#include "server/binary/binary_model.h"
#include "server/rpc/routes.h"

namespace sdm::server {
namespace {

template <typename Request>
absl::Status Create(Call& call, const Request& request, const BinaryConfig& config,
                    absl::string_view patterns, v1::BinaryMemory& created) {
  SDM_ASSIGN_OR_RETURN(const PackedRows rows,
                       PackedRows::Check(patterns, config.address_bits, "patterns"));
  DescribeConfig(config, created);
  const auto build = [&]() -> absl::StatusOr<std::unique_ptr<Model>> {
    SDM_ASSIGN_OR_RETURN(auto memory, BinaryMemory::Create(config, call.pool(), rows));
    return std::make_unique<BinaryModel>(std::move(memory));
  };
  return call.Create({.kind = kBinaryKind,
                      .name = request.name(),
                      .request_id = request.request_id(),
                      .digest = Checksum({patterns}, DigestOf(request.config())),
                      .bytes = BinaryMemory::BaseBytes(config),
                      .validate_only = request.validate_only()},
                     build, *created.mutable_memory());
}

absl::Status CreateBinaryMemory(Call& call, const v1::CreateBinaryMemoryRequest& request,
                                v1::CreateBinaryMemoryResponse& response) {
  SDM_ASSIGN_OR_RETURN(const BinaryOptions options, ToOptions(request.config()));
  SDM_ASSIGN_OR_RETURN(const BinaryConfig config, BinaryConfig::Resolve(options));
  return Create(call, request, config, "", *response.mutable_binary_memory());
}

absl::Status CreateSeededMemory(Call& call, const v1::CreateSeededMemoryRequest& request,
                                v1::CreateSeededMemoryResponse& response) {
  if (request.pattern_count() == 0) {
    return absl::InvalidArgumentError("pattern_count is 0; say how many patterns will follow");
  }
  SDM_ASSIGN_OR_RETURN(const BinaryOptions options, ToOptions(request.config()));
  SDM_ASSIGN_OR_RETURN(const BinaryConfig config,
                       BinaryConfig::Resolve(options, request.pattern_count()));
  if (request.validate_only()) {
    return Create(call, request, config, "", *response.mutable_binary_memory());
  }

  const size_t expected_bytes = request.pattern_count() * PackedBytes(config.address_bits);
  Reservation upload(call.registry().host().budget);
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
  return Create(call, request, config, patterns, *response.mutable_binary_memory());
}

absl::Status GetBinaryMemory(Call& call, const v1::GetBinaryMemoryRequest& request,
                             v1::GetBinaryMemoryResponse& response) {
  SDM_ASSIGN_OR_RETURN(const auto hosted, call.Find(kBinaryKind, request.name()));
  v1::BinaryMemory& out = *response.mutable_binary_memory();
  Describe(hosted, *out.mutable_memory());
  DescribeConfig(hosted->Read<BinaryModel>()->memory().config(), out);
  return absl::OkStatus();
}

absl::Status Write(Call& call, const v1::WriteRequest& request, v1::WriteResponse& response) {
  SDM_ASSIGN_OR_RETURN(const auto hosted,
                       call.Find(kBinaryKind, request.name(), request.memory_id()));
  v1::WriteRequest change;
  change.set_addresses(request.addresses());
  change.set_data(request.data());
  return call.Change(*hosted, request.request_id(), change, response);
}

// Refuses, before any work, a read whose reply could not be sent.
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

absl::Status Read(Call& call, const v1::ReadRequest& request, v1::ReadResponse& response) {
  SDM_ASSIGN_OR_RETURN(const auto hosted,
                       call.Find(kBinaryKind, request.name(), request.memory_id()));
  const auto model = hosted->Read<BinaryModel>();
  const BinaryMemory& memory = model->memory();
  SDM_ASSIGN_OR_RETURN(
      const PackedRows cues,
      PackedRows::Check(request.addresses(), memory.config().address_bits, "addresses"));
  SDM_ASSIGN_OR_RETURN(const RecallOptions options, ToRecallOptions(request, memory.config()));
  SDM_RETURN_IF_ERROR(CheckReplySize(request, memory, cues.size()));
  SDM_ASSIGN_OR_RETURN(const auto results, Recall(memory, cues, options, call.cancelled()));
  DescribeRecall(results, options.with_selected, response);
  return absl::OkStatus();
}

absl::Status GetBinaryStats(Call& call, const v1::GetBinaryStatsRequest& request,
                            v1::GetBinaryStatsResponse& response) {
  SDM_ASSIGN_OR_RETURN(const auto hosted, call.Find(kBinaryKind, request.name()));
  const auto model = hosted->Read<BinaryModel>();
  Describe(hosted, *response.mutable_binary_memory()->mutable_memory());
  DescribeConfig(model->memory().config(), *response.mutable_binary_memory());
  DescribeStats(MeasureStats(model->memory()), model->memory().config(), response);
  return absl::OkStatus();
}

void AppendAddress(const BinaryMemory& memory, uint32_t location, std::string& out) {
  const size_t row_bytes = PackedBytes(memory.config().address_bits);
  out.resize(out.size() + row_bytes);
  memory.addresses().GetAddress(
      location, {reinterpret_cast<uint8_t*>(&out[out.size() - row_bytes]), row_bytes});
}

absl::Status ListInformativeLocations(Call& call,
                                      const v1::ListInformativeLocationsRequest& request,
                                      v1::ListInformativeLocationsResponse& response) {
  if (request.count() > 1000) {
    return absl::InvalidArgumentError(
        absl::StrCat("count is ", request.count(), "; the limit is 1000"));
  }
  SDM_ASSIGN_OR_RETURN(const auto hosted, call.Find(kBinaryKind, request.name()));
  const auto model = hosted->Read<BinaryModel>();
  const BinaryMemory& memory = model->memory();
  SDM_ASSIGN_OR_RETURN(
      const std::vector<InformativeLocation> best,
      MostInformativeLocations(
          memory, request.data_bit(), request.count() == 0 ? 10 : request.count(),
          request.has_min_writes() ? std::optional(request.min_writes()) : std::nullopt));
  for (const InformativeLocation& found : best) {
    v1::ListInformativeLocationsResponse::Location& out = *response.add_locations();
    out.set_location(found.location);
    AppendAddress(memory, found.location, *out.mutable_address());
    out.set_writes(found.writes);
    out.set_probability(found.probability);
    out.set_r(found.informative_share);
    out.set_weight(found.weight);
  }
  if (memory.totals().rows > 0) response.set_prior(memory.totals().Prior(request.data_bit()));
  return absl::OkStatus();
}

void ExportLocations(const BinaryMemory& memory, uint32_t first, uint32_t count,
                     v1::ExportBinaryMemoryResponse& part) {
  const size_t bits = memory.config().data_bits;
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

// The lock is released between parts, so that a slow client holds up no write.
absl::Status ExportBinaryMemory(Call& call, const v1::ExportBinaryMemoryRequest& request,
                                v1::ExportBinaryMemoryResponse& part) {
  SDM_ASSIGN_OR_RETURN(const auto hosted,
                       call.Find(kBinaryKind, request.name(), request.memory_id()));
  uint64_t position = 0;
  for (uint32_t first = 0, locations = 1; first < locations; first += part.writes_size()) {
    {
      const auto model = hosted->Read<BinaryModel>();
      const BinaryMemory& memory = model->memory();
      if (first == 0) {
        position = model.position();
        locations = memory.config().locations;
        part.set_counter_bytes(WidestCounterBytes(memory));
      } else if (model.position() != position) {
        return absl::AbortedError(
            "the memory was written during the export; try again, or export a clone of it");
      }
      const size_t location_bytes = PackedBytes(memory.config().address_bits) + sizeof(uint64_t) +
                                    memory.config().data_bits * part.counter_bytes();
      ExportLocations(memory, first,
                      std::min<size_t>(locations - first, (2 << 20) / location_bytes), part);
    }
    SDM_RETURN_IF_ERROR(call.Send(part));
  }
  return absl::OkStatus();
}

}  // namespace

void AddBinaryRoutes(Routes& routes) {
  routes.Add(Role::kReadWrite, CreateBinaryMemory);
  routes.Add(Role::kReadWrite, CreateSeededMemory);
  routes.Add(Role::kReadOnly, GetBinaryMemory);
  routes.Add(Role::kReadWrite, Write);
  routes.Add(Role::kReadOnly, Read);
  routes.Add(Role::kReadOnly, GetBinaryStats);
  routes.Add(Role::kReadOnly, ListInformativeLocations);
  routes.Add(Role::kReadOnly, ExportBinaryMemory);
}

}  // namespace sdm::server
