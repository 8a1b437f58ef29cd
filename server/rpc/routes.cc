#include "server/rpc/routes.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "common/defaults.h"
#include "common/method_path.h"
#include "server/process/logging.h"

namespace sdm::server {
namespace {

void SetTime(absl::Time time, google::protobuf::Timestamp& out) {
  const timespec parts = absl::ToTimespec(time);
  out.set_seconds(parts.tv_sec);
  out.set_nanos(static_cast<int32_t>(parts.tv_nsec));
}

// Describing a memory is no use of it, and nor is looking after it.
Use UseBy(const google::protobuf::MethodDescriptor& method) {
  if (absl::StartsWith(method.name(), "Get") || method.service()->name() == "MemoryService") {
    return Use::kNone;
  }
  return method.input_type()->FindFieldByName("request_id") == nullptr ? Use::kRead : Use::kWrite;
}

v1::Memory::Health HealthOf(const Vitals& vitals) {
  if (!vitals.storage.ok()) return v1::Memory::HEALTH_READ_ONLY;
  if (vitals.snapshot_failed && vitals.log_bytes > 0) return v1::Memory::HEALTH_SNAPSHOTS_FAILING;
  if (vitals.condition == Condition::kLosingWrites) return v1::Memory::HEALTH_LOSING_WRITES;
  if (vitals.condition == Condition::kOverloaded) return v1::Memory::HEALTH_OVERLOADED;
  return v1::Memory::HEALTH_OK;
}

}  // namespace

absl::StatusOr<std::shared_ptr<HostedMemory>> Call::Find(const Kind& kind, absl::string_view name,
                                                         absl::string_view id) {
  SDM_ASSIGN_OR_RETURN(Listing listing, registry_.Find(name, id));
  SDM_RETURN_IF_ERROR(listing.memory.status());
  if (const std::string& actual = (*listing.memory)->kind(); actual != kind.name) {
    return absl::FailedPreconditionError(absl::StrCat(
        Quoted(name), " is a ", actual, " memory, and this call is for ", kind.name, " ones"));
  }
  (*listing.memory)->NoteUse(std::exchange(use_, Use::kNone));
  return std::move(listing.memory);
}

absl::Status Call::Change(HostedMemory& memory, const RequestKey& key, const Message& change,
                          Message& outcome, const absl::Status& refusal) {
  const std::string bytes = change.SerializeAsString();
  constexpr size_t kFramingBytes = 64;
  if (bytes.size() > kMaxChangeBytes + kFramingBytes) {
    return absl::InvalidArgumentError(absl::StrCat("this change has ", bytes.size(),
                                                   " bytes, and the limit is ", kMaxChangeBytes,
                                                   "; send it as several"));
  }
  if (!refusal.ok() && !memory.FindOutcome(key).value_or(std::nullopt)) return refusal;
  SDM_ASSIGN_OR_RETURN(const std::string saved, registry_.Change(memory, key, bytes, cancelled()));
  if (!outcome.ParseFromString(saved)) return absl::DataLossError("a saved outcome is damaged");
  return absl::OkStatus();
}

absl::Status Call::Create(const NewMemory& request,
                          absl::FunctionRef<absl::StatusOr<std::unique_ptr<Model>>()> build,
                          v1::Memory& created) const {
  const size_t bytes = request.bytes + MemoryState::kOverheadBytes;
  if (request.validate_only) {
    created.set_name(std::string(request.name));
    created.set_kind(std::string(request.kind.name));
    created.set_ram_bytes(bytes);
    return registry_.CheckCreate(request.name, bytes);
  }
  const auto build_state = [&]() -> absl::StatusOr<MemoryState> {
    MemoryState state{.kind = &request.kind, .reservation = Reservation(registry_.host().budget)};
    SDM_RETURN_IF_ERROR(state.reservation.Grow(bytes));
    SDM_ASSIGN_OR_RETURN(state.model, build());
    return state;
  };
  SDM_ASSIGN_OR_RETURN(const Listing listing, registry_.Create(request.name, request.Key(),
                                                               IfTaken::kRefuse, build_state));
  Describe(listing, created);
  return absl::OkStatus();
}

uint64_t DigestOf(const Message& message) { return Checksum({message.SerializeAsString()}); }

std::string MemoryNameIn(const Message& request) {
  const google::protobuf::FieldDescriptor* name = request.GetDescriptor()->FindFieldByName("name");
  return name == nullptr ? "" : request.GetReflection()->GetString(request, name);
}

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

void Describe(const std::shared_ptr<HostedMemory>& memory, v1::Memory& out) {
  Describe({memory->identity(), memory}, out);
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

Route& Routes::Add(Role role, const Message& request, const Message& response,
                   decltype(Route::handle) handle) {
  const google::protobuf::MethodDescriptor* method = MethodFor(*request.GetDescriptor());
  const int tries = method->client_streaming() || method->server_streaming() ? 1 : 3;
  auto serve = [tries, use = UseBy(*method), handle = std::move(handle)](
                   Call& call, const Message& asked, Message& answer) {
    for (int tried = 1;; ++tried) {
      call.use_ = use;
      absl::Status status = handle(call, asked, answer);
      if (tried == tries || !IsReplaced(status)) return status;
      answer.Clear();
    }
  };
  routes_.push_back({method, MethodPath(*method), role, &request, &response, std::move(serve)});
  return routes_.back();
}

const Route* Routes::Find(const Message& request) const {
  const auto found = std::ranges::find(routes_, request.GetDescriptor(), [](const Route& route) {
    return route.method->input_type();
  });
  return found == routes_.end() ? nullptr : &*found;
}

}  // namespace sdm::server
