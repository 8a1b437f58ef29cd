#include "server/memory/registry.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/cord.h"
#include "absl/strings/str_cat.h"
#include "common/status_macros.h"
#include "server/process/logging.h"

namespace sdm::server {
namespace {

constexpr char kReplacedPayload[] = "sdm.Replaced";

void SetTime(absl::Time time, google::protobuf::Timestamp& out) {
  const timespec parts = absl::ToTimespec(time);
  out.set_seconds(parts.tv_sec);
  out.set_nanos(static_cast<int32_t>(parts.tv_nsec));
}

v1::Memory::Health HealthOf(const Vitals& vitals) {
  if (!vitals.storage.ok()) return v1::Memory::HEALTH_READ_ONLY;
  if (vitals.snapshot_failed && vitals.log_bytes > 0) return v1::Memory::HEALTH_SNAPSHOTS_FAILING;
  if (vitals.condition == Condition::kLosingWrites) return v1::Memory::HEALTH_LOSING_WRITES;
  if (vitals.condition == Condition::kOverloaded) return v1::Memory::HEALTH_OVERLOADED;
  return v1::Memory::HEALTH_OK;
}

}  // namespace

void Describe(const Listing& listing, v1::Memory& out) {
  out.set_name(listing.identity.name);
  out.set_id(listing.identity.id);
  out.set_kind(listing.identity.kind);
  SetTime(listing.identity.create_time, *out.mutable_create_time());
  if (!listing.memory.ok()) {
    out.set_state(v1::Memory::STATE_SET_ASIDE);
    out.set_problem(std::string(listing.memory.status().message()));
    return;
  }
  const Vitals vitals = (*listing.memory)->vitals();
  out.set_state(vitals.storage.ok() ? v1::Memory::STATE_SERVING : v1::Memory::STATE_READ_ONLY);
  out.set_problem(std::string(vitals.storage.message()));
  out.set_ram_bytes(vitals.ram_bytes);
  out.set_changes(vitals.position);
  out.set_log_bytes(vitals.log_bytes);
  SetTime(vitals.snapshot_time, *out.mutable_snapshot_time());
}

void DescribeInList(const Listing& listing, bool with_usage, v1::Memory& out) {
  Describe(listing, out);
  if (!listing.memory.ok()) return out.set_health(v1::Memory::HEALTH_SET_ASIDE);
  const Vitals vitals = (*listing.memory)->vitals();
  out.set_health(HealthOf(vitals));
  if (vitals.load) out.set_load(*vitals.load);
  if (!with_usage) return;
  const UseCounts counts = (*listing.memory)->usage();
  v1::Usage& usage = *out.mutable_usage();
  usage.set_reads(counts.reads);
  usage.set_writes(counts.writes);
  if (counts.last_use) SetTime(*counts.last_use, *usage.mutable_last_use_time());
}

absl::Status Registry::Describe(const Listing& listing, v1::Memory& out) const {
  server::Describe(listing, out);
  return absl::OkStatus();
}

absl::StatusOr<std::vector<v1::Memory>> Registry::DescribePage(absl::string_view after_name,
                                                               size_t count,
                                                               bool with_usage) const {
  std::vector<v1::Memory> page;
  for (const Listing& listing : List(after_name, count))
    DescribeInList(listing, with_usage, page.emplace_back());
  return page;
}

// It goes through the disk, so that a slow reader holds up no change. When the disk fails, a backup
// is most wanted, so it then comes straight from RAM, for as long as the reader keeps up.
absl::StatusOr<Chunks> Registry::OpenSnapshot(std::shared_ptr<HostedMemory> memory,
                                              const IsCancelled& cancelled) const {
  absl::StatusOr<std::unique_ptr<File>> file = memory->OpenFreshSnapshot(cancelled);
  if (file.ok()) return ChunksOf(*std::move(file));
  const auto check = [memory](absl::Duration waited) {
    if (memory->closed()) return absl::NotFoundError("the memory was deleted");
    if (waited < absl::Seconds(10)) return absl::OkStatus();
    LogWarning(absl::StrCat("cancelled a backup of ", Quoted(memory->identity().name),
                            ", whose client stalled"));
    return absl::CancelledError("the backup was not read for 10 s, and held up changes");
  };
  SDM_RETURN_IF_ERROR(check(absl::ZeroDuration()));
  if (cancelled()) return file.status();
  return ChunksWrittenBy(std::bind_front(&HostedMemory::WriteSnapshot, std::move(memory)), check);
}

absl::StatusOr<Listing> Registry::Restore(absl::string_view name, const RequestKey& key,
                                          IfTaken if_taken,
                                          absl::FunctionRef<absl::StatusOr<Chunks>()> open) {
  return Create(name, key, if_taken, [&]() -> absl::StatusOr<MemoryState> {
    SDM_ASSIGN_OR_RETURN(Chunks chunks, open());
    ChunkSource source(std::move(chunks));
    SnapshotReader reader(source);
    SDM_ASSIGN_OR_RETURN(const SnapshotHeader header, reader.ReadHeader());
    return reader.ReadState(header, host());
  });
}

absl::StatusOr<uint64_t> Registry::ReadAllParts(const HostedMemory& /*part*/,
                                                const IsCancelled& /*cancelled*/,
                                                const LocationReader& /*read*/) const {
  return absl::InternalError("only a cluster holds parts of memories");
}

absl::Status CheckName(absl::string_view name) {
  const auto allowed = [](char c) {
    return absl::ascii_isalnum(c) || c == '.' || c == '_' || c == '-';
  };
  if (!name.empty() && name.size() <= 63 && absl::ascii_isalnum(name[0]) &&
      std::ranges::all_of(name, allowed)) {
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError(
      absl::StrCat("name ", Quoted(name),
                   " is not allowed; use 1 to 63 letters, digits, '.', '_' and '-', starting with "
                   "a letter or digit"));
}

absl::Status CheckId(const Identity& identity, absl::string_view id) {
  if (id.empty() || identity.id == id) return absl::OkStatus();
  return absl::NotFoundError(absl::StrCat("the memory with memory_id ", Quoted(id), " is gone; ",
                                          Quoted(identity.name), " is now another memory"));
}

absl::Status CheckCount(size_t memories, size_t max_memories) {
  if (memories < max_memories) return absl::OkStatus();
  return absl::ResourceExhaustedError(
      absl::StrCat("the server has its limit of ", max_memories,
                   " memories; delete one or raise --max-memories"));
}

absl::Status ReplacedError(absl::string_view name) {
  absl::Status status = absl::UnavailableError(
      absl::StrCat("memory ", Quoted(name), " was replaced during the call; try again"));
  status.SetPayload(kReplacedPayload, absl::Cord());
  return status;
}

bool IsReplaced(const absl::Status& status) {
  return status.GetPayload(kReplacedPayload).has_value();
}

}  // namespace sdm::server
