#include "sdm/connection.h"

#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/grpcpp.h>
#include <grpcpp/impl/codegen/proto_utils.h>

#include <atomic>
#include <random>
#include <thread>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "client/src/kept_reads.h"
#include "client/src/servers.h"
#include "common/defaults.h"
#include "common/load_id.h"
#include "common/method_path.h"
#include "common/status_macros.h"
#include "google/protobuf/wrappers.pb.h"

namespace sdm::client {
namespace {

using Message = Connection::Message;
using Stub = grpc::TemplatedGenericStub<Message, Message>;

// Null for a read.
const google::protobuf::FieldDescriptor* RequestIdField(const Message& request) {
  return request.GetDescriptor()->FindFieldByName("request_id");
}

// A change without an id would count twice.
bool IsSafeToRepeat(const Message& request) {
  const auto* id = RequestIdField(request);
  return id == nullptr || request.GetReflection()->HasField(request, id);
}

// We never cancel a call that has no local error, so CANCELLED comes from the server.
bool IsAway(const grpc::Status& status) {
  return status.error_code() == grpc::UNAVAILABLE || status.error_code() == grpc::CANCELLED;
}

// Null for a request that is sent again as it is.
std::unique_ptr<Message> RepeatOf(const Message& request) {
  const auto* id = RequestIdField(request);
  if (id == nullptr) return nullptr;
  std::unique_ptr<Message> repeat(request.New());
  repeat->CopyFrom(request);
  const std::string first_id = request.GetReflection()->GetString(request, id);
  repeat->GetReflection()->SetString(repeat.get(), id, std::string(AsRepeat(first_id)));
  return repeat;
}

// One try at a call. The generic stub is asynchronous, so each step is followed by Wait.
struct Attempt {
  Attempt(Servers& servers, absl::Duration timeout) : channel(servers.Current()) {
    context.set_deadline(absl::ToChronoTime(absl::Now() + timeout));
  }

  ~Attempt() {
    queue.Shutdown();
    void* tag = nullptr;
    for (bool ok = false; queue.Next(&tag, &ok);) {
    }
  }

  bool Wait() {
    void* tag = nullptr;
    bool ok = false;
    return queue.Next(&tag, &ok) && ok;
  }

  const Servers::Channel channel;
  grpc::CompletionQueue queue;
  grpc::ClientContext context;
  grpc::Status status;
  absl::Status local_error;  // From the caller's own callback.
  bool repeatable = true;
};

// gRPC reads its sockets only while some thread waits on it. If none did while a stream's own
// callback blocks, the answer to a ping would lie unread, and the server would pass for silent.
class BackgroundPoller {
 public:
  ~BackgroundPoller() { queue_.Shutdown(); }

 private:
  grpc::CompletionQueue queue_;
  std::jthread thread_{[this] {
    void* tag = nullptr;
    bool ok = false;
    queue_.Next(&tag, &ok);
  }};
};

}  // namespace

class Connection::Channel {
 public:
  Channel(ConnectionOptions options, std::unique_ptr<Servers> servers)
      : options_(std::move(options)), servers_(std::move(servers)) {}

  const ConnectionOptions& options() const { return options_; }

  static void Unary(Attempt& attempt, const std::string& path, const Message& request,
                    Message& response) {
    const auto call =
        Stub(attempt.channel).PrepareUnaryCall(&attempt.context, path, request, &attempt.queue);
    call->StartCall();
    call->Finish(&response, &attempt.status, &attempt);
    attempt.Wait();
  }

  // The same, but a read may go over a call that is open already.
  void Call(Attempt& attempt, const std::string& path, const Message& request, Message& response) {
    if (RequestIdField(request) == nullptr) {
      if (auto status = kept_reads_.Try(attempt.channel, path, request, response)) {
        attempt.status = *std::move(status);
        return;
      }
    }
    Unary(attempt, path, request, response);
  }

  // Sends all requests, and then takes all responses.
  static void Stream(Attempt& attempt, const std::string& path, const Message& first,
                     absl::FunctionRef<absl::Status(Send)> produce, Message& part,
                     absl::FunctionRef<absl::Status()> consume) {
    const BackgroundPoller poller;
    const auto call = Stub(attempt.channel).PrepareCall(&attempt.context, path, &attempt.queue);
    call->StartCall(&attempt);
    bool open = attempt.Wait();
    const auto send = [&](const Message& request) {
      if (open) call->Write(request, &attempt);
      open = open && attempt.Wait();
      return open ? absl::OkStatus() : absl::AbortedError("the server has ended the call");
    };
    const absl::Status produced = send(first).ok() ? produce(send) : absl::OkStatus();
    if (open) attempt.local_error = produced;  // Otherwise the server's status says why.
    if (open && produced.ok()) {
      call->WritesDone(&attempt);
      attempt.Wait();
    }
    while (attempt.local_error.ok()) {
      call->Read(&part, &attempt);
      if (!attempt.Wait()) break;
      attempt.local_error = consume();
    }
    if (!attempt.local_error.ok()) attempt.context.TryCancel();
    call->Finish(&attempt.status, &attempt);
    attempt.Wait();
  }

  absl::Status Retry(const Message& request, absl::Duration timeout,
                     absl::FunctionRef<void(Attempt&, const std::string& path)> run) {
    const google::protobuf::MethodDescriptor* method = MethodFor(*request.GetDescriptor());
    if (method == nullptr) {
      return absl::InvalidArgumentError(absl::StrCat("no call takes a ", request.GetTypeName()));
    }
    const std::string path = MethodPath(*method);
    absl::Time first_failure = absl::InfiniteFuture();
    absl::Duration pause = absl::Milliseconds(20);
    for (int tries = 1;; ++tries, pause = std::min(2 * pause, absl::Seconds(1))) {
      Attempt attempt(*servers_, timeout);
      if (!options_.token.empty()) {
        attempt.context.AddMetadata("authorization", "Bearer " + options_.token);
      }
      run(attempt, path);
      SDM_RETURN_IF_ERROR(attempt.local_error);

      const grpc::StatusCode code = attempt.status.error_code();
      const bool away = IsAway(attempt.status);
      const bool busy = code == grpc::RESOURCE_EXHAUSTED &&
                        attempt.context.GetServerTrailingMetadata().count(kRetryPushbackKey) > 0;
      if (!away || absl::StartsWith(attempt.context.peer(), "ip")) has_answered_ = true;
      // A single name gets a few tries, which gRPC spreads over its addresses. After those, a new
      // connection may lead a load balancer to another server.
      const bool failed = away || code == grpc::DEADLINE_EXCEEDED;
      if (failed && (servers_->size() > 1 || tries % 3 == 0)) servers_->MoveOn(attempt.channel);
      if (!busy && !(away && attempt.repeatable && IsSafeToRepeat(request))) {
        return Explain(attempt.status);
      }
      first_failure = std::min(first_failure, absl::Now());
      const absl::Duration patience = has_answered_
                                          ? options_.retry_for
                                          : std::min(options_.retry_for, options_.first_retry_for);
      if (absl::Now() - first_failure >= patience) return Explain(attempt.status);
      // The jitter keeps many clients from coming back all at once.
      thread_local std::minstd_rand random(std::random_device{}());
      const absl::Time resume =
          absl::Now() + pause * std::uniform_real_distribution(0.5, 1.0)(random);
      // gRPC reconnects only while something waits on the channel.
      servers_->Current()->WaitForConnected(absl::ToChronoTime(resume));
      absl::SleepFor(resume - absl::Now());
    }
  }

  absl::Status CheckHealth(const std::string& service) {
    // On the wire these equal a HealthCheckRequest and a HealthCheckResponse.
    constexpr int kServing = 1;
    google::protobuf::StringValue request;
    request.set_value(service);
    for (size_t tries = 1;; ++tries) {
      google::protobuf::Int32Value state;
      Attempt attempt(*servers_, std::min(options_.timeout, absl::Seconds(5)));
      Unary(attempt, "/grpc.health.v1.Health/Check", request, state);
      if (attempt.status.ok() && state.value() == kServing) return absl::OkStatus();
      if (attempt.status.ok()) {
        attempt.status = {grpc::UNAVAILABLE, "it is starting, stopping or cut off from etcd"};
      }
      servers_->MoveOn(attempt.channel);
      if (tries == servers_->size()) return Explain(attempt.status);
    }
  }

 private:
  absl::Status Explain(const grpc::Status& status) const {
    const auto code = static_cast<absl::StatusCode>(status.error_code());
    switch (code) {
      case absl::StatusCode::kUnavailable:
        return {code, absl::StrCat("the server at ", options_.server,
                                   " is not available: ", status.error_message(), TlsHint(status))};
      case absl::StatusCode::kDeadlineExceeded:
        return {code, absl::StrCat("the server at ", options_.server, " did not answer in time")};
      default:
        return {code, status.error_message()};
    }
  }

  // gRPC's words for a client and a server that disagree on TLS name neither side.
  absl::string_view TlsHint(const grpc::Status& status) const {
    if (absl::StrContains(absl::AsciiStrToLower(status.error_message()), "refused")) return "";
    if (!absl::StrContains(status.error_message(), "; last error: ")) return "";
    return UsesTls(options_)
               ? " (if it serves TLS, check the certificates; if not, drop the TLS options)"
               : " (if it serves TLS, give --tls or --tls-ca)";
  }

  const ConnectionOptions options_;
  const std::unique_ptr<Servers> servers_;
  KeptReads kept_reads_{options_};
  std::atomic<bool> has_answered_ = false;
};

absl::StatusOr<Connection> Connection::Open(const ConnectionOptions& options) {
  SDM_ASSIGN_OR_RETURN(std::unique_ptr<Servers> servers, Servers::From(options));
  return Connection(std::make_shared<Channel>(options, std::move(servers)));
}

absl::Status Connection::CheckHealth(const std::string& service) const {
  return channel_->CheckHealth(service);
}

absl::Status Connection::Call(const Message& request, Message& response) const {
  std::unique_ptr<Message> repeat;
  return channel_->Retry(request, channel_->options().timeout,
                         [&](Attempt& attempt, const std::string& path) {
                           channel_->Call(attempt, path, repeat ? *repeat : request, response);
                           if (!repeat && IsAway(attempt.status)) repeat = RepeatOf(request);
                         });
}

absl::Status Connection::Upload(const Message& first, absl::FunctionRef<absl::Status(Send)> produce,
                                Message& response) const {
  return channel_->Retry(first, channel_->options().stream_timeout,
                         [&](Attempt& attempt, const std::string& path) {
                           Channel::Stream(attempt, path, first, produce, response, absl::OkStatus);
                         });
}

absl::Status Connection::Download(const Message& request, Message& part,
                                  absl::FunctionRef<absl::Status()> consume) const {
  return channel_->Retry(request, channel_->options().stream_timeout,
                         [&](Attempt& attempt, const std::string& path) {
                           const auto nothing_more = [](Send) { return absl::OkStatus(); };
                           Channel::Stream(attempt, path, request, nothing_more, part, [&] {
                             attempt.repeatable = false;
                             return consume();
                           });
                         });
}

}  // namespace sdm::client
