#include "internal/binary.pb.h"
#include "server/binary/binary_kind.h"
#include "server/binary/binary_messages.h"
#include "server/binary/binary_model.h"
#include "server/binary/binary_steps.h"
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
  return call.Create(NewBinaryMemory(request, config, patterns), build, *created.mutable_memory());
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

  Reservation upload(call.registry().host().budget);
  SDM_ASSIGN_OR_RETURN(const std::string patterns, ReceivePatterns(call, request, config, upload));
  return Create(call, request, config, patterns, *response.mutable_binary_memory());
}

absl::Status GetBinaryMemory(Call& call, const v1::GetBinaryMemoryRequest& request,
                             v1::GetBinaryMemoryResponse& response) {
  SDM_ASSIGN_OR_RETURN(const auto hosted,
                       call.Find(kBinaryKind, request.name(), request.memory_id()));
  v1::BinaryMemory& out = *response.mutable_binary_memory();
  Describe(hosted, *out.mutable_memory());
  DescribeConfig(hosted->Read<BinaryModel>()->memory().config(), out);
  return absl::OkStatus();
}

absl::Status Write(Call& call, const v1::WriteRequest& request, v1::WriteResponse& response) {
  SDM_ASSIGN_OR_RETURN(const auto hosted,
                       call.Find(kBinaryKind, request.name(), request.memory_id()));
  stored::BinaryChange change;
  *change.mutable_write() = WithoutNames(request);
  return call.Change(*hosted, {request.request_id(), DigestOf(change.write())}, change, response);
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
  SDM_ASSIGN_OR_RETURN(const auto hosted,
                       call.Find(kBinaryKind, request.name(), request.memory_id()));
  const auto model = hosted->Read<BinaryModel>();
  Describe(hosted, *response.mutable_binary_memory()->mutable_memory());
  DescribeConfig(model->memory().config(), *response.mutable_binary_memory());
  DescribeStats(MeasureStats(model->memory()), model->memory().config(), response);
  return absl::OkStatus();
}

absl::Status ListInformativeLocations(Call& call,
                                      const v1::ListInformativeLocationsRequest& request,
                                      v1::ListInformativeLocationsResponse& response) {
  SDM_ASSIGN_OR_RETURN(const auto hosted,
                       call.Find(kBinaryKind, request.name(), request.memory_id()));
  const auto model = hosted->Read<BinaryModel>();
  return FindInformativeLocations(model->memory(), request, response);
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
        return ExportInterruptedError();
      }
      ExportLocations(memory, first, part);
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
