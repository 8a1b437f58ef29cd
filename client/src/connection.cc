#include "sdm/connection.h"

#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/grpcpp.h>
#include <grpcpp/impl/codegen/proto_utils.h>

#include <atomic>
#include <fstream>
#include <mutex>
#include <random>
#include <sstream>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "common/defaults.h"
#include "common/load_id.h"
#include "common/method_path.h"
#include "common/status_macros.h"
#include "google/protobuf/wrappers.pb.h"

namespace sdm::client {
namespace {

using Message = Connection::Message;
using Stub = grpc::TemplatedGenericStub<Message, Message>;

bool UsesTls(const ConnectionOptions& options) {
  return options.tls || !options.tls_ca_file.empty() || !options.tls_cert_file.empty() ||
         !options.tls_key_file.empty();
}

absl::StatusOr<std::string> ReadPem(const std::string& path) {
  if (path.empty()) return "";
  std::ostringstream text;
  if (text << std::ifstream(path).rdbuf()) return text.str();
  return absl::InvalidArgumentError(absl::StrCat("cannot read the TLS file ", path));
}

// Empty for the system's own file, which gRPC finds.
std::string AuthoritiesFile(const ConnectionOptions& options) {
  std::string path = options.tls_ca_file;
  for (const char* variable : {"GRPC_DEFAULT_SSL_ROOTS_FILE_PATH", "SSL_CERT_FILE"}) {
    if (path.empty()) path = EnvironmentVariable(variable);
  }
  return path;
}

absl::StatusOr<std::shared_ptr<grpc::ChannelCredentials>> Credentials(
    const ConnectionOptions& options) {
  if (!UsesTls(options)) return grpc::InsecureChannelCredentials();
  if (options.tls_cert_file.empty() != options.tls_key_file.empty()) {
    return absl::InvalidArgumentError("a TLS certificate and its key go together; give both");
  }
  grpc::SslCredentialsOptions tls;
  SDM_ASSIGN_OR_RETURN(tls.pem_root_certs, ReadPem(AuthoritiesFile(options)));
  SDM_ASSIGN_OR_RETURN(tls.pem_cert_chain, ReadPem(options.tls_cert_file));
  SDM_ASSIGN_OR_RETURN(tls.pem_private_key, ReadPem(options.tls_key_file));
  return grpc::SslCredentials(tls);
}

// A change without an id would count twice.
bool IsSafeToRepeat(const Message& request) {
  const auto* id = request.GetDescriptor()->FindFieldByName("request_id");
  return id == nullptr || request.GetReflection()->HasField(request, id);
}

// We never cancel a call that has no local error, so CANCELLED comes from the server.
bool IsAway(const grpc::Status& status) {
  return status.error_code() == grpc::UNAVAILABLE || status.error_code() == grpc::CANCELLED;
}

// Null for a request that is sent again as it is.
std::unique_ptr<Message> RepeatOf(const Message& request) {
  const auto* id = request.GetDescriptor()->FindFieldByName("request_id");
  if (id == nullptr) return nullptr;
  std::unique_ptr<Message> repeat(request.New());
  repeat->CopyFrom(request);
  const std::string first_id = request.GetReflection()->GetString(request, id);
  repeat->GetReflection()->SetString(repeat.get(), id, std::string(AsRepeat(first_id)));
  return repeat;
}

// One try at a call. The generic stub is asynchronous, so each step is followed by Wait.
struct Attempt {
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

  grpc::CompletionQueue queue;
  grpc::ClientContext context;
  grpc::Status status;
  absl::Status local_error;  // From the caller's own callback.
  bool repeatable = true;
};

}  // namespace

class Connection::Channel {
 public:
  Channel(ConnectionOptions options, const std::shared_ptr<grpc::Channel>& channel)
      : options_(std::move(options)), channel_(channel), stub_(channel) {}

  const ConnectionOptions& options() const { return options_; }

  void Unary(Attempt& attempt, const std::string& path, const Message& request, Message& response) {
    const auto call = stub_.PrepareUnaryCall(&attempt.context, path, request, &attempt.queue);
    call->StartCall();
    call->Finish(&response, &attempt.status, &attempt);
    attempt.Wait();
  }

  // Sends all requests, and then takes all responses.
  void Stream(Attempt& attempt, const std::string& path, const Message& first,
              absl::FunctionRef<absl::Status(Send)> produce, Message& part,
              absl::FunctionRef<absl::Status()> consume) {
    const auto call = stub_.PrepareCall(&attempt.context, path, &attempt.queue);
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
    for (absl::Duration pause = absl::Milliseconds(20);;
         pause = std::min(2 * pause, absl::Seconds(1))) {
      Attempt attempt;
      attempt.context.set_deadline(absl::ToChronoTime(absl::Now() + timeout));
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
      channel_->WaitForConnected(absl::ToChronoTime(resume));
      absl::SleepFor(resume - absl::Now());
    }
  }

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

 private:
  // gRPC's words for a client and a server that disagree on TLS name neither side.
  absl::string_view TlsHint(const grpc::Status& status) const {
    if (absl::StrContains(absl::AsciiStrToLower(status.error_message()), "refused")) return "";
    if (!absl::StartsWith(status.error_message(), "failed to connect")) return "";
    return UsesTls(options_)
               ? " (if it serves TLS, check the certificates; if not, drop the TLS options)"
               : " (if it serves TLS, give --tls or --tls-ca)";
  }

  const ConnectionOptions options_;
  const std::shared_ptr<grpc::Channel> channel_;
  Stub stub_;
  std::atomic<bool> has_answered_ = false;
};

absl::StatusOr<Connection> Connection::Open(const ConnectionOptions& options) {
  // gRPC aborts the process on a header that it cannot send.
  if (!std::ranges::all_of(options.token, absl::ascii_isgraph)) {
    return absl::InvalidArgumentError("the token must be one word of ASCII characters");
  }
  const bool local = IsLoopback(options.server);
  if (!options.token.empty() && !local && !UsesTls(options) && !options.allow_cleartext_token) {
    return absl::FailedPreconditionError(
        absl::StrCat("the token would travel to ", options.server,
                     " in the clear; use TLS or, on a network that you trust, allow it "
                     "(--allow-cleartext-token)"));
  }
  SDM_ASSIGN_OR_RETURN(const auto credentials, Credentials(options));
  // Never undone: after a large upload, gRPC can take 10 s to shut down with its last channel.
  static std::once_flag started;
  std::call_once(started, grpc_init);
  grpc::ChannelArguments arguments;
  if (local)
    arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);  // http_proxy captures even localhost.
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 1000);
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  arguments.SetInt(GRPC_ARG_ENABLE_CHANNELZ, 0);
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  return Connection(std::make_shared<Channel>(
      options, grpc::CreateCustomChannel(options.server, credentials, arguments)));
}

absl::Status Connection::CheckHealth() const {
  // On the wire these equal an empty HealthCheckRequest and a HealthCheckResponse.
  constexpr int kServing = 1;
  const google::protobuf::StringValue whole_server;
  google::protobuf::Int32Value state;
  Attempt attempt;
  attempt.context.set_deadline(
      absl::ToChronoTime(absl::Now() + std::min(channel_->options().timeout, absl::Seconds(5))));
  channel_->Unary(attempt, "/grpc.health.v1.Health/Check", whole_server, state);
  if (attempt.status.ok() && state.value() != kServing) {
    attempt.status = {grpc::UNAVAILABLE, "it is starting or stopping"};
  }
  return channel_->Explain(attempt.status);
}

absl::Status Connection::Call(const Message& request, Message& response) const {
  std::unique_ptr<Message> repeat;
  return channel_->Retry(request, channel_->options().timeout,
                         [&](Attempt& attempt, const std::string& path) {
                           channel_->Unary(attempt, path, repeat ? *repeat : request, response);
                           if (!repeat && IsAway(attempt.status)) repeat = RepeatOf(request);
                         });
}

absl::Status Connection::Upload(const Message& first, absl::FunctionRef<absl::Status(Send)> produce,
                                Message& response) const {
  return channel_->Retry(
      first, channel_->options().stream_timeout, [&](Attempt& attempt, const std::string& path) {
        channel_->Stream(attempt, path, first, produce, response, absl::OkStatus);
      });
}

absl::Status Connection::Download(const Message& request, Message& part,
                                  absl::FunctionRef<absl::Status()> consume) const {
  return channel_->Retry(request, channel_->options().stream_timeout,
                         [&](Attempt& attempt, const std::string& path) {
                           const auto nothing_more = [](Send) { return absl::OkStatus(); };
                           channel_->Stream(attempt, path, request, nothing_more, part, [&] {
                             attempt.repeatable = false;
                             return consume();
                           });
                         });
}

}  // namespace sdm::client
