#include "absl/strings/str_cat.h"
#include "core/binary/addresses/seeding.h"
#include "core/binary/parts.h"
#include "server/binary/binary_messages.h"
#include "server/binary/fixed_model.h"
#include "server/binary/growing_model.h"
#include "server/rpc/routes.h"

// The routes that make a binary memory: from its settings, from patterns or from an export.
namespace sdm::server {
namespace {

// No server could hold all of a split memory, so it is made as a snapshot that streams to them.
absl::Status CreateSplit(Call& call, const Call::NewMemory& request, const BinaryConfig& config,
                         PackedRows patterns, v1::Memory& created) {
  Registry& registry = call.registry();
  if (request.validate_only) {
    const auto part_bytes = [&](uint32_t part) {
      return BinaryMemory::BaseBytes(config.Narrowed(RangeOfPart(config, part, registry.shards())));
    };
    const uint32_t largest = registry.shards() - 1;
    SDM_RETURN_IF_ERROR(call.Create(request, {part_bytes(largest)}, created));
    for (uint32_t part = 0; part < largest; ++part)
      created.set_ram_bytes(created.ram_bytes() + part_bytes(part) + MemoryState::kOverheadBytes);
    return absl::OkStatus();
  }
  const auto write = [&](ByteSink& sink) {
    const SnapshotHeader header{{.kind = std::string(kBinaryKind.name)}, kBinaryKind.version};
    return WriteWholeSnapshot(header, {}, config, sink, [&](StateWriter& out) {
      return SaveNewMemory(config, patterns, call.pool(), out);
    });
  };
  SDM_ASSIGN_OR_RETURN(const Listing listing,
                       registry.Restore(request.name, request.Key(), IfTaken::kRefuse,
                                        [&] { return ChunksWrittenBy(write); }));
  return registry.Describe(listing, created);
}

template <typename Request>
absl::Status Create(Call& call, const Request& request, uint64_t digest, const BinaryConfig& config,
                    PackedRows patterns, v1::BinaryMemory& created) {
  const Call::NewMemory memory{kBinaryKind, request.name(), request.request_id(), digest,
                               request.validate_only()};
  DescribeConfig(config, created);
  if (CanSplit(config, call.registry().shards()))
    return CreateSplit(call, memory, config, patterns, *created.mutable_memory());
  const size_t bytes = config.grows() ? GrownLocations(config).BaseBytes(config.expected_items)
                                      : BinaryMemory::BaseBytes(config);
  const auto build = [&](ThreadPool& pool) -> absl::StatusOr<std::unique_ptr<Model>> {
    if (config.grows()) return std::make_unique<GrowingModel>(config, pool);
    SDM_ASSIGN_OR_RETURN(auto fixed, BinaryMemory::Create(config, pool, patterns));
    return std::make_unique<FixedModel>(std::move(fixed));
  };
  return call.Create(memory, {bytes, build}, *created.mutable_memory());
}

absl::Status CreateBinaryMemory(Call& call, const v1::CreateBinaryMemoryRequest& request,
                                v1::CreateBinaryMemoryResponse& response) {
  SDM_ASSIGN_OR_RETURN(const BinaryConfig config, ResolveConfig(request.config(), 0));
  return Create(call, request, Checksum({""}, DigestOf(request.config())), config, {},
                *response.mutable_binary_memory());
}

// The patterns of `request` and of the rest of its stream.
absl::StatusOr<std::string> ReceivePatterns(Call& call,
                                            const v1::CreateSeededMemoryRequest& request,
                                            uint32_t bits) {
  const size_t expected_bytes = request.pattern_count() * PackedBytes(bits);
  std::string patterns = request.patterns();
  patterns.reserve(expected_bytes);
  for (v1::CreateSeededMemoryRequest part; patterns.size() <= expected_bytes;) {
    SDM_ASSIGN_OR_RETURN(const bool arrived, call.Receive(part));
    if (!arrived) break;
    patterns += part.patterns();
  }
  if (patterns.size() != expected_bytes && !(request.validate_only() && patterns.empty())) {
    return absl::InvalidArgumentError(absl::StrCat("patterns has ", patterns.size(), " bytes, but ",
                                                   request.pattern_count(), " rows of ", bits,
                                                   " bits take ", expected_bytes));
  }
  SDM_RETURN_IF_ERROR(PackedRows::Check(patterns, bits, "patterns").status());
  return patterns;
}

absl::Status CreateSeededMemory(Call& call, const v1::CreateSeededMemoryRequest& request,
                                v1::CreateSeededMemoryResponse& response) {
  const uint64_t count = request.pattern_count();
  if (count == 0)
    return absl::InvalidArgumentError("pattern_count is 0; say how many patterns will follow");
  SDM_ASSIGN_OR_RETURN(BinaryConfig config, ResolveConfig(request.config(), count));
  constexpr size_t kSetEntryBytes = 64;  // Of the set that finds the repeats, as it grows.
  Reservation upload(call.registry().host().budget);
  SDM_RETURN_IF_ERROR(upload.Grow(count * (PackedBytes(config.address_bits) + kSetEntryBytes)));
  SDM_ASSIGN_OR_RETURN(std::string patterns, ReceivePatterns(call, request, config.address_bits));
  const uint64_t digest = Checksum({patterns}, DigestOf(request.config()));

  if (const uint64_t different = RemoveRepeats(patterns, config.address_bits); different > 0) {
    v1::BinaryConfig asked = request.config();
    // The items repeat as often as their sample does.
    if (asked.has_expected_items())
      asked.set_expected_items((asked.expected_items() * different + count - 1) / count);
    SDM_ASSIGN_OR_RETURN(config, ResolveConfig(asked, different));
  }
  upload.Settle(patterns.capacity());
  return Create(call, request, digest, config,
                *PackedRows::Check(patterns, config.address_bits, ""),
                *response.mutable_binary_memory());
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
  const auto build = [&](ThreadPool& pool) -> absl::StatusOr<std::unique_ptr<Model>> {
    SDM_ASSIGN_OR_RETURN(std::unique_ptr<BinaryModel> model, BeginImport(header, config, pool));
    SDM_RETURN_IF_ERROR(ReceiveLocations(call, request, *model, growth));
    model->Describe(created);
    return model;
  };
  return call.Create({kBinaryKind, request.name(), request.request_id(),
                      Checksum({"import"}, DigestOf(request.locations()))},
                     {config.grows() ? 0 : BinaryMemory::BaseBytes(config), build},
                     *created.mutable_memory());
}

}  // namespace

void AddBinaryCreationRoutes(Routes& routes) {
  routes.Add(Role::kReadWrite, CreateBinaryMemory);
  routes.Add(Role::kReadWrite, CreateSeededMemory);
  routes.Add(Role::kReadWrite, ImportBinaryMemory);
}

}  // namespace sdm::server
