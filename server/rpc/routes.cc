#include "server/rpc/routes.h"

#include <algorithm>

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

}  // namespace

absl::StatusOr<std::shared_ptr<HostedMemory>> Call::Find(const Kind& kind, absl::string_view name,
                                                         absl::string_view id) const {
  SDM_ASSIGN_OR_RETURN(Listing listing, registry_.Find(name, id));
  SDM_RETURN_IF_ERROR(listing.memory.status());
  if (const std::string& actual = (*listing.memory)->identity().kind; actual != kind.name) {
    return absl::FailedPreconditionError(absl::StrCat(
        Quoted(name), " is a ", actual, " memory, and this call is for ", kind.name, " ones"));
  }
  return std::move(listing.memory);
}

absl::Status Call::Change(HostedMemory& memory, const RequestKey& key, const Message& change,
                          Message& outcome, const absl::Status& refusal) const {
  const std::string bytes = change.SerializeAsString();
  constexpr size_t kFramingBytes = 64;
  if (bytes.size() > kMaxChangeBytes + kFramingBytes) {
    return absl::InvalidArgumentError(absl::StrCat("this change has ", bytes.size(),
                                                   " bytes, and the limit is ", kMaxChangeBytes,
                                                   "; send it as several"));
  }
  if (!refusal.ok() && !memory.FindOutcome(key).value_or(std::nullopt)) return refusal;
  SDM_ASSIGN_OR_RETURN(const std::string saved, registry_.Change(memory, key, bytes));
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
  SDM_ASSIGN_OR_RETURN(const Listing listing,
                       registry_.Create(request.name, request.Key(), build_state));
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

Route& Routes::Add(Role role, const Message& request, const Message& response,
                   decltype(Route::handle) handle) {
  const google::protobuf::MethodDescriptor* method = MethodFor(*request.GetDescriptor());
  routes_.push_back({method, MethodPath(*method), role, &request, &response, std::move(handle)});
  return routes_.back();
}

const Route* Routes::Find(const Message& request) const {
  const auto found = std::ranges::find(routes_, request.GetDescriptor(), [](const Route& route) {
    return route.method->input_type();
  });
  return found == routes_.end() ? nullptr : &*found;
}

}  // namespace sdm::server
