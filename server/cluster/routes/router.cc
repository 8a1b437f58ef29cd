#include "server/cluster/routes/router.h"

#include <algorithm>
#include <map>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "google/protobuf/reflection.h"
#include "sdm/v1/memory_service.pb.h"
#include "server/cluster/routes/cluster_registry.h"
#include "server/cluster/split/part_session.h"

namespace sdm::server::cluster {
namespace {

// A server that takes longer to accept a call is passed over, if there is another.
constexpr absl::Duration kAcceptTimeout = absl::Seconds(1);

absl::Status Unwrap(const std::string& bytes, Message& message) {
  if (message.ParseFromString(bytes)) return absl::OkStatus();
  return absl::InternalError("a forwarded message is damaged");
}

// A call with a registry of its own.
class CallWith final : public Call {
 public:
  CallWith(Registry& registry, Call& call) : Call(registry), call_(call) {}

  absl::StatusOr<bool> Receive(Message& request) override { return call_.Receive(request); }
  absl::Status Send(const Message& response) override { return call_.Send(response); }
  absl::Status Reserve(size_t bytes) override { return call_.Reserve(bytes); }
  bool Cancelled() override { return call_.Cancelled(); }

 private:
  Call& call_;
};

// The client's call inside a Forward call.
class ForwardedCall final : public Call {
 public:
  explicit ForwardedCall(Call& outer) : Call(outer.registry()), outer_(outer) {}

  absl::StatusOr<bool> Receive(Message& request) override {
    wire::ForwardRequest envelope;
    SDM_ASSIGN_OR_RETURN(const bool arrived, outer_.Receive(envelope));
    if (arrived) SDM_RETURN_IF_ERROR(Unwrap(envelope.request(), request));
    return arrived;
  }

  absl::Status Send(const Message& response) override {
    wire::Bytes envelope;
    envelope.set_data(response.SerializeAsString());
    return outer_.Send(envelope);
  }

  bool Cancelled() override { return outer_.Cancelled(); }

 private:
  Call& outer_;
};

// Passes the client's messages to a server that has accepted the call, and its answers back.
absl::Status Relay(const Route& route, Call& call, const Message& request, Message& response,
                   Stream& stream) {
  const auto pass_on = [&](const Message& message) {
    wire::ForwardRequest envelope;
    envelope.set_request(message.SerializeAsString());
    return stream.Write(envelope);
  };
  const std::unique_ptr<Message> part(request.New());
  for (bool open = pass_on(request); open && route.method->client_streaming();) {
    SDM_ASSIGN_OR_RETURN(const bool arrived, call.Receive(*part));
    open = arrived && pass_on(*part);
  }
  stream.EndWrites();
  for (wire::Bytes envelope;;) {
    SDM_ASSIGN_OR_RETURN(const bool arrived, stream.Read(envelope));
    if (!arrived) return absl::OkStatus();
    SDM_RETURN_IF_ERROR(Unwrap(envelope.data(), response));
    if (route.method->server_streaming()) SDM_RETURN_IF_ERROR(call.Send(response));
  }
}

// These need no replica, so they work whichever shards are down.
bool IsAboutTheCatalogue(const Message& request) {
  const google::protobuf::Descriptor* type = request.GetDescriptor();
  return type == v1::GetMemoryRequest::descriptor() ||
         type == v1::DeleteMemoryRequest::descriptor() ||
         type == v1::RenameMemoryRequest::descriptor();
}

// After a failure, such a call can go to another server even if the first has carried it out.
bool IsUnaryAndRepeatable(const Route& route, const Message& request) {
  const auto* id = request.GetDescriptor()->FindFieldByName("request_id");
  return route.is_unary() && (id == nullptr || request.GetReflection()->HasField(request, id));
}

// Whether all that a call does is to log a change of an existing memory.
bool IsPlainChange(const Route& route) {
  return route.role == Role::kReadWrite && route.is_unary() &&
         route.method->input_type()->FindFieldByName("memory_id") != nullptr;
}

wire::ForwardRequest Envelope(const Route& route, const Message& request,
                              const wire::Listed* listed) {
  wire::ForwardRequest first;
  first.set_name(MemoryNameIn(request));
  first.set_path(route.path);
  if (listed != nullptr) *first.mutable_listed() = *listed;
  return first;
}

// Whether a server of release 0.1 may be given the request. It would pass over any field that has
// been added since, such as a write's weights.
bool IsKnownToOlderServers(const Message& request) {
  static const std::map<std::string, int> kLastFields = {{"BackupMemoryRequest", 2},
                                                         {"GetBinaryMemoryRequest", 2},
                                                         {"WriteRequest", 5},
                                                         {"ReadRequest", 10},
                                                         {"GetBinaryStatsRequest", 2},
                                                         {"ListInformativeLocationsRequest", 5},
                                                         {"ExportBinaryMemoryRequest", 2},
                                                         {"GetContinuousMemoryRequest", 2},
                                                         {"WriteContinuousRequest", 6},
                                                         {"ReadContinuousRequest", 3},
                                                         {"ExportContinuousMemoryRequest", 2},
                                                         {"GetSequenceMemoryRequest", 2},
                                                         {"LearnSequenceRequest", 8},
                                                         {"PredictSequenceRequest", 6},
                                                         {"ScoreSequenceRequest", 6},
                                                         {"ExportSequenceMemoryRequest", 2},
                                                         {"GetTableMemoryRequest", 2},
                                                         {"LearnTableRequest", 4},
                                                         {"PredictTableRequest", 3},
                                                         {"ExplainTableRequest", 2},
                                                         {"TableColumn", 3}};
  const auto last = kLastFields.find(request.GetDescriptor()->name());
  if (last == kLastFields.end()) return false;
  const google::protobuf::Reflection& reflection = *request.GetReflection();
  std::vector<const google::protobuf::FieldDescriptor*> fields;
  reflection.ListFields(request, &fields);
  return std::ranges::all_of(fields, [&](const google::protobuf::FieldDescriptor* field) {
    if (field->number() > last->second) return false;
    if (!field->is_repeated() || field->message_type() == nullptr) return true;
    const auto parts = reflection.GetRepeatedFieldRef<Message>(request, field);
    return std::all_of(parts.begin(), parts.end(), IsKnownToOlderServers);
  });
}

}  // namespace

Router::Router(const Node& node) : node_(node) {
  AddListingRoutes(node, served_);
  AddCreationRoutes(node, served_);
  AddPartRoutes(node, served_);
  served_.Add<wire::ForwardRequest, wire::Bytes>(
      Role::kNode, [this](Call& call, const wire::ForwardRequest& first,
                          wire::Bytes& /*response*/) { return ServeForwarded(call, first); });
  served_.Add<wire::ForwardUnaryRequest, wire::Bytes>(
      Role::kNode,
      [this](Call& call, const wire::ForwardUnaryRequest& request, wire::Bytes& reply) {
        return ServeForwardedUnary(call, request.call(), reply);
      });
  for (const Route& route : node.ordinary.all()) {
    served_.Add(route.role, *route.request_prototype, *route.response_prototype,
                [this, &route](Call& call, const Message& request, Message& response) {
                  return Dispatch({route, call, request, response}, /*may_pass_on=*/true);
                });
  }
}

// A memory's changes go to the server that appended last. Nothing depends on that, but they then
// share commits, and no writer keeps losing the race for the end of the log.
absl::StatusOr<std::vector<wire::Member>> Router::Choose(const Route& route,
                                                         const std::string& name,
                                                         const wire::Listed* listed) {
  Membership& members = node_.members;
  const uint64_t hash = Checksum({name});
  const auto home = static_cast<uint32_t>(hash % node_.shards());
  if (listed == nullptr) {
    // It may be a create. Whole memories are spread by name, and avoid a shard that is down.
    auto all =
        members.Candidates(home, hash / node_.shards()).value_or(std::vector<wire::Member>());
    all.push_back(members.self());
    return all;
  }
  const wire::Entry& entry = listed->entry();
  const std::shared_ptr<const View> view = members.view();
  const wire::Member* writer =
      route.role == Role::kReadWrite ? view->Find(listed->head().writer()) : nullptr;
  if (writer != nullptr) return members.Candidates(writer->shard(), 0, writer->run());
  if (node_.replicas.Serving(entry).ok()) return std::vector{members.self()};
  return members.Candidates(entry.split() ? home : entry.shard(), members.NextTurn());
}

absl::Status Router::Dispatch(const Exchange& exchange, bool may_pass_on) {
  const std::string name = MemoryNameIn(exchange.request);
  const std::shared_ptr<const View> view = node_.members.view();
  const auto seen = view->memories.find(name);
  if (!IsPlainChange(exchange.route) || seen == view->memories.end()) {
    return FindAndServe(exchange, name);
  }
  if (std::optional<absl::Status> served = ServeAsLastWriter(exchange, seen->second))
    return *served;
  if (may_pass_on && IsUnaryAndRepeatable(exchange.route, exchange.request)) {
    const auto members = Choose(exchange.route, name, &seen->second);
    if (members.ok() && members->front().run() != node_.members.self().run() &&
        !IsOlder(members->front())) {
      absl::Status status = ForwardUnary(exchange, members->front(), nullptr);
      if (!absl::IsUnavailable(status)) return status;
      node_.members.NoteFailure(members->front());
    }
  }
  return FindAndServe(exchange, name);
}

std::optional<absl::Status> Router::ServeAsLastWriter(const Exchange& exchange, wire::Listed seen) {
  const std::string& name = seen.entry().name();
  const std::shared_ptr<Replica> replica = node_.replicas.Find(seen.entry().id());
  const std::optional<Streak> streak = replica ? replica->log().StreakUnder(name) : std::nullopt;
  if (!streak || streak->last < seen.head().position()) return std::nullopt;
  seen.mutable_head()->set_position(streak->last);
  Assumption assumption{*streak};
  absl::Status status = ServeHere(exchange, &seen, &assumption);
  if (assumption.tested || absl::IsResourceExhausted(status)) return status;
  // A refusal or a repeat stands only if the memory still is as it was taken to be.
  const absl::StatusOr<wire::Listed> now = node_.store.Find(name);
  if (!now.ok()) return now.status();
  if (now->entry_revision() == seen.entry_revision() && now->head().position() == streak->last &&
      !absl::IsUnavailable(status)) {
    return status;
  }
  exchange.response.Clear();
  return std::nullopt;
}

absl::Status Router::FindAndServe(const Exchange& exchange, const std::string& name) {
  const Route& route = exchange.route;
  const Message& request = exchange.request;
  if (IsAboutTheCatalogue(request) || !CheckName(name).ok()) return ServeHere(exchange, nullptr);
  const absl::StatusOr<wire::Listed> found = node_.store.Find(name);
  if (!found.ok() && !absl::IsNotFound(found.status())) return found.status();
  // A restore needs no replica of the memory that it replaces, which may have none left.
  const bool restores = request.GetDescriptor() == v1::RestoreMemoryRequest::descriptor();
  const wire::Listed* listed = found.ok() && !restores ? &*found : nullptr;
  if (listed == nullptr && route.role == Role::kReadOnly) return found.status();

  SDM_ASSIGN_OR_RETURN(const std::vector<wire::Member> members, Choose(route, name, listed));
  absl::Status refusal;
  for (const wire::Member& member : members) {
    if (member.run() == node_.members.self().run()) {
      refusal =
          listed == nullptr ? absl::OkStatus() : node_.replicas.Serving(listed->entry()).status();
      if (refusal.ok()) return ServeHere(exchange, listed);
      continue;
    }
    if (IsOlder(member) && !IsKnownToOlderServers(request)) {
      refusal = NotUpgradedError(member);
      continue;
    }
    if (listed != nullptr && !IsOlder(member) && IsUnaryAndRepeatable(route, request)) {
      refusal = ForwardUnary(exchange, member, listed);
      if (absl::IsUnavailable(refusal)) continue;
      return refusal;
    }
    absl::Time give_up =
        &member == &members.back() ? absl::InfiniteFuture() : absl::Now() + kAcceptTimeout;
    const std::unique_ptr<Stream> stream =
        node_.members.Open(member, Envelope(route, request, listed), [&] {
          if (absl::Now() < give_up) return UntilCancelled(exchange.call.cancelled())();
          node_.members.NoteFailure(member);
          return absl::UnavailableError(absl::StrCat(member.address(), " is slow to answer"));
        });
    wire::Bytes acceptance;
    refusal = stream->Expect(acceptance);
    if (absl::IsUnavailable(refusal)) continue;
    SDM_RETURN_IF_ERROR(refusal);
    give_up = absl::InfiniteFuture();
    return Relay(route, exchange.call, request, exchange.response, *stream);
  }
  return ShardError(members.front().shard(), refusal);
}

absl::Status Router::ForwardUnary(const Exchange& exchange, const wire::Member& member,
                                  const wire::Listed* listed) {
  wire::ForwardUnaryRequest whole;
  *whole.mutable_call() = Envelope(exchange.route, exchange.request, listed);
  whole.mutable_call()->set_request(exchange.request.SerializeAsString());
  whole.set_name(whole.call().name());
  // The call may be a long one. An empty survey tells that from a server that hangs.
  absl::Time next_check = absl::Now() + kAcceptTimeout;
  const auto watch = [&] {
    if (absl::Now() < next_check) return UntilCancelled(exchange.call.cancelled())();
    wire::SurveyResponse nothing;
    absl::Status alive = node_.members.Call(member, wire::SurveyRequest(), nothing);
    if (!alive.ok()) node_.members.NoteFailure(member);
    next_check = absl::Now() + kAcceptTimeout;
    return alive;
  };
  wire::Bytes reply;
  SDM_RETURN_IF_ERROR(node_.members.Open(member, whole, watch)->Expect(reply));
  return Unwrap(reply.data(), exchange.response);
}

absl::Status Router::ServeHere(const Exchange& exchange, const wire::Listed* listed,
                               Assumption* assumption) {
  ClusterRegistry registry(node_, listed, assumption);
  CallWith here(registry, exchange.call);
  return exchange.route.handle(here, exchange.request, exchange.response);
}

absl::StatusOr<const Route*> Router::Accept(const wire::ForwardRequest& first) const {
  const auto route = std::ranges::find(node_.ordinary.all(), first.path(), &Route::path);
  if (route == node_.ordinary.all().end())
    return absl::UnavailableError("it is too old for the call");
  if (first.has_listed())
    SDM_RETURN_IF_ERROR(node_.replicas.Serving(first.listed().entry()).status());
  return &*route;
}

absl::Status Router::ServeForwardedUnary(Call& call, const wire::ForwardRequest& whole,
                                         wire::Bytes& reply) {
  SDM_ASSIGN_OR_RETURN(const Route* route, Accept(whole));
  const std::unique_ptr<Message> request(route->request_prototype->New());
  const std::unique_ptr<Message> response(route->response_prototype->New());
  SDM_RETURN_IF_ERROR(Unwrap(whole.request(), *request));
  const Exchange exchange{*route, call, *request, *response};
  SDM_RETURN_IF_ERROR(whole.has_listed() ? ServeHere(exchange, &whole.listed())
                                         : Dispatch(exchange, /*may_pass_on=*/false));
  reply.set_data(response->SerializeAsString());
  return absl::OkStatus();
}

absl::Status Router::ServeForwarded(Call& call, const wire::ForwardRequest& first) {
  SDM_ASSIGN_OR_RETURN(const Route* route, Accept(first));
  const wire::Listed* listed = first.has_listed() ? &first.listed() : nullptr;
  SDM_RETURN_IF_ERROR(call.Send(wire::Bytes()));

  ForwardedCall forwarded(call);
  const std::unique_ptr<Message> request(route->request_prototype->New());
  const std::unique_ptr<Message> response(route->response_prototype->New());
  SDM_ASSIGN_OR_RETURN(const bool arrived, forwarded.Receive(*request));
  if (!arrived) return absl::CancelledError("the call went elsewhere");
  SDM_RETURN_IF_ERROR(ServeHere({*route, forwarded, *request, *response}, listed));
  return route->method->server_streaming() ? absl::OkStatus() : forwarded.Send(*response);
}

}  // namespace sdm::server::cluster
