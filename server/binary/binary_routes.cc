#include "absl/strings/str_cat.h"
#include "internal/binary.pb.h"
#include "server/binary/binary_kind.h"
#include "server/binary/binary_messages.h"
#include "server/binary/binary_steps.h"
#include "server/binary/fixed_model.h"
#include "server/binary/growing_model.h"
#include "server/rpc/long_reads.h"

namespace sdm::server {
namespace {

template <typename Request, typename Response>
absl::Status Create(Call& call, const Request& request, Response& response) {
  SDM_ASSIGN_OR_RETURN(const BinaryCreation creation, BinaryCreation::Receive(call, request));
  return creation.CreateWhole(call, *response.mutable_binary_memory());
}

absl::Status GetBinaryMemory(Call& call, const v1::GetBinaryMemoryRequest& request,
                             v1::GetBinaryMemoryResponse& response) {
  SDM_ASSIGN_OR_RETURN(const auto hosted,
                       call.Find(kBinaryKind, request.name(), request.memory_id()));
  v1::BinaryMemory& out = *response.mutable_binary_memory();
  Describe(hosted, *out.mutable_memory());
  hosted->Read<BinaryModel>()->Describe(out);
  return absl::OkStatus();
}

absl::Status Read(Call& call, const v1::ReadRequest& request, v1::ReadResponse& response) {
  SDM_ASSIGN_OR_RETURN(const auto hosted,
                       call.Find(kBinaryKind, request.name(), request.memory_id()));
  SDM_ASSIGN_OR_RETURN(const ParsedRead read,
                       ParsedRead::From(call, request, *hosted->Read<BinaryModel>()));
  return ReadInTurns<BinaryModel>(
      call, *hosted, read.cues.size(),
      [&](const BinaryModel& model, size_t first, size_t count, const IsCancelled& cancelled) {
        const ParsedRead turn = read.Slice(first, count);
        return model.Read(turn.cues, turn.options, cancelled, response);
      });
}

absl::Status Write(Call& call, const v1::WriteRequest& request, v1::WriteResponse& response) {
  return WriteAndReadBack(call, request, std::bind_front(Read, std::ref(call)), response);
}

absl::Status Erase(Call& call, const v1::EraseRequest& request, v1::EraseResponse& response) {
  SDM_ASSIGN_OR_RETURN(const auto hosted,
                       call.Find(kBinaryKind, request.name(), request.memory_id()));
  stored::BinaryChange change;
  *change.mutable_erase() = WithoutNames(request);
  // The whole change, so that an erase cannot pass for a repeat of a write.
  return call.Change(*hosted, {request.request_id(), DigestOf(change)}, change, response);
}

absl::Status GetBinaryStats(Call& call, const v1::GetBinaryStatsRequest& request,
                            v1::GetBinaryStatsResponse& response) {
  SDM_ASSIGN_OR_RETURN(const auto hosted,
                       call.Find(kBinaryKind, request.name(), request.memory_id()));
  const auto model = hosted->Read<BinaryModel>();
  Describe(hosted, *response.mutable_binary_memory()->mutable_memory());
  model->Describe(*response.mutable_binary_memory());
  model->Measure(response);
  return absl::OkStatus();
}

absl::Status ListInformativeLocations(Call& call,
                                      const v1::ListInformativeLocationsRequest& request,
                                      v1::ListInformativeLocationsResponse& response) {
  SDM_ASSIGN_OR_RETURN(const auto hosted,
                       call.Find(kBinaryKind, request.name(), request.memory_id()));
  return hosted->Read<BinaryModel>()->ListInformative(request, response);
}

absl::Status ExportBinaryMemory(Call& call, const v1::ExportBinaryMemoryRequest& request,
                                v1::ExportBinaryMemoryResponse& part) {
  SDM_ASSIGN_OR_RETURN(auto hosted, call.Find(kBinaryKind, request.name(), request.memory_id()));
  uint32_t first = 0;
  return SendParts<BinaryModel>(call, std::move(hosted), part, [&](const BinaryModel& model) {
    first == 0 ? model.BeginExport(part) : part.clear_header();
    model.Export(first, part);
    first += part.writes_size();
    return first < model.locations();
  });
}

absl::StatusOr<std::unique_ptr<BinaryModel>> BeginImport(const v1::BinaryExportHeader& header,
                                                         const BinaryConfig& config,
                                                         ThreadPool& pool) {
  if (config.grows()) return std::make_unique<GrowingModel>(config, pool);
  SDM_ASSIGN_OR_RETURN(auto memory, BinaryMemory::BeginImport(config, TotalsIn(header), pool));
  return std::make_unique<FixedModel>(std::move(memory));
}

// Fills `model` from the stream. What it takes beyond its first size is reserved in `growth`.
absl::Status ReceiveLocations(Call& call, const v1::ImportBinaryMemoryRequest& first,
                              BinaryModel& model, Reservation& growth) {
  const uint64_t expected = first.locations().header().config().locations();
  const size_t first_bytes = model.Bytes();
  const auto account = [&] { return growth.Resize(model.Bytes() - first_bytes); };
  uint64_t received = 0;
  v1::ImportBinaryMemoryRequest request = first;
  for (bool arrived = true; arrived;) {
    const v1::ExportBinaryMemoryResponse& part = request.locations();
    const size_t count = part.writes_size();
    if (received + count > expected) {
      return absl::InvalidArgumentError(
          absl::StrCat("there are more locations than the ", expected, " that the header names"));
    }
    SDM_RETURN_IF_ERROR(model.Import(received, part, account));
    received += count;
    SDM_ASSIGN_OR_RETURN(arrived, call.Receive(request));
  }
  if (received < expected) {
    return absl::InvalidArgumentError(absl::StrCat("only ", received, " locations arrived of the ",
                                                   expected, " that the header names"));
  }
  model.EndImport();
  return absl::OkStatus();
}

absl::Status ImportBinaryMemory(Call& call, const v1::ImportBinaryMemoryRequest& request,
                                v1::ImportBinaryMemoryResponse& response) {
  const v1::BinaryExportHeader& header = request.locations().header();
  SDM_ASSIGN_OR_RETURN(const BinaryConfig config, FromMessage(header.config()));
  v1::BinaryMemory& created = *response.mutable_binary_memory();
  DescribeConfig(config, created);
  created.mutable_config()->set_locations(header.config().locations());
  Reservation growth(call.registry().host().budget);
  const auto build = [&]() -> absl::StatusOr<std::unique_ptr<Model>> {
    SDM_ASSIGN_OR_RETURN(std::unique_ptr<BinaryModel> model,
                         BeginImport(header, config, call.pool()));
    SDM_RETURN_IF_ERROR(ReceiveLocations(call, request, *model, growth));
    if (config.grows()) created.mutable_config()->set_locations(model->locations());
    return model;
  };
  return call.Create({.kind = kBinaryKind,
                      .name = request.name(),
                      .request_id = request.request_id(),
                      .digest = Checksum({"import"}, DigestOf(request.locations())),
                      .bytes = config.grows() ? 0 : BinaryMemory::BaseBytes(config)},
                     build, *created.mutable_memory());
}

}  // namespace

void AddBinaryRoutes(Routes& routes) {
  routes.Add(Role::kReadWrite,
             Create<v1::CreateBinaryMemoryRequest, v1::CreateBinaryMemoryResponse>);
  routes.Add(Role::kReadWrite,
             Create<v1::CreateSeededMemoryRequest, v1::CreateSeededMemoryResponse>);
  routes.Add(Role::kReadOnly, GetBinaryMemory);
  routes.Add(Role::kReadWrite, Write);
  routes.Add(Role::kReadWrite, Erase);
  routes.Add(Role::kReadOnly, Read);
  routes.Add(Role::kReadOnly, GetBinaryStats);
  routes.Add(Role::kReadOnly, ListInformativeLocations);
  routes.Add(Role::kReadOnly, ExportBinaryMemory);
  routes.Add(Role::kReadWrite, ImportBinaryMemory);
}

}  // namespace sdm::server
