#include "server/rpc/routes.h"

#include <algorithm>
#include <atomic>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "common/defaults.h"
#include "common/method_path.h"
#include "server/process/logging.h"

namespace sdm::server {
namespace {

// Describing a memory is no use of it, and nor is looking after it.
Use UseBy(const google::protobuf::MethodDescriptor& method) {
  if (absl::StartsWith(method.name(), "Get") || method.service()->name() == "MemoryService") {
    return Use::kNone;
  }
  return method.input_type()->FindFieldByName("request_id") == nullptr ? Use::kRead : Use::kWrite;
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

absl::Status Call::Create(const NewMemory& request, const ModelPlan& plan,
                          v1::Memory& created) const {
  const size_t bytes = plan.bytes + MemoryState::kOverheadBytes;
  if (request.validate_only) {
    created.set_name(std::string(request.name));
    created.set_kind(std::string(request.kind.name));
    created.set_ram_bytes(bytes);
    return registry_.CheckCreate(request.name, bytes);
  }
  const auto build_state = [&]() -> absl::StatusOr<MemoryState> {
    MemoryState state{.kind = &request.kind, .reservation = Reservation(registry_.host().budget)};
    SDM_RETURN_IF_ERROR(state.reservation.Grow(bytes));
    SDM_ASSIGN_OR_RETURN(state.model, plan.build(pool()));
    return state;
  };
  SDM_ASSIGN_OR_RETURN(const Listing listing, registry_.Create(request.name, request.Key(),
                                                               IfTaken::kRefuse, build_state));
  return registry_.Describe(listing, created);
}

absl::Status ReadInTurns(Call& call, const HostedMemory& memory, size_t rows,
                         absl::FunctionRef<absl::Status(size_t, size_t, const IsCancelled&)> read) {
  constexpr absl::Duration kLongestWait = absl::Milliseconds(250);
  size_t first = 0;
  size_t turn = rows;
  do {
    const size_t count = std::min(turn, rows - first);
    std::atomic<bool> gave_way = false;
    absl::Status status = read(first, count, [&] {
      if (count > 1 && memory.ChangeDelay() > kLongestWait) gave_way = true;
      return gave_way || call.Cancelled();
    });
    if (status.ok()) {
      first += count;
    } else if (gave_way && absl::IsCancelled(status)) {
      turn = (count + 3) / 4;
    } else {
      return status;
    }
  } while (first < rows);
  return absl::OkStatus();
}

uint64_t DigestOf(const Message& message) { return Checksum({message.SerializeAsString()}); }

std::string MemoryNameIn(const Message& request) {
  const google::protobuf::FieldDescriptor* name = request.GetDescriptor()->FindFieldByName("name");
  return name == nullptr ? "" : request.GetReflection()->GetString(request, name);
}

Route& Routes::Add(Role role, const Message& request, const Message& response,
                   decltype(Route::handle) handle) {
  const google::protobuf::MethodDescriptor* method = MethodFor(*request.GetDescriptor());
  Route& route =
      routes_.emplace_back(Route{method, MethodPath(*method), role, &request, &response});
  const int tries = route.is_unary() ? 3 : 1;
  route.handle = [tries, use = UseBy(*method), handle = std::move(handle)](
                     Call& call, const Message& asked, Message& answer) {
    for (int tried = 1;; ++tried) {
      call.use_ = use;
      absl::Status status = handle(call, asked, answer);
      if (tried == tries || !IsReplaced(status)) return status;
      answer.Clear();
    }
  };
  return route;
}

}  // namespace sdm::server
