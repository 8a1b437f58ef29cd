#include "server/rpc/grpc_server.h"

#include <grpcpp/grpcpp.h>
#include <grpcpp/impl/codegen/proto_utils.h>
#include <grpcpp/support/method_handler.h>

#include <array>
#include <chrono>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/clock.h"
#include "common/defaults.h"
#include "server/metrics/metrics.h"
#include "server/process/logging.h"
#include "server/rpc/admission.h"
#include "server/rpc/health.h"
#include "server/rpc/routes.h"

namespace sdm::server {
namespace {

using grpc::ByteBuffer;
using Stream = grpc::ServerReaderWriter<ByteBuffer, ByteBuffer>;

// A request is parsed before it is admitted, and can grow forty times in that. So only a few large
// ones are parsed at a time.
std::unique_lock<std::mutex> TurnToParse(size_t bytes) {
  constexpr size_t kLargeBytes = 64 << 10;
  static std::array<std::mutex, 4> lanes;
  static std::atomic<size_t> turns = 0;
  if (bytes < kLargeBytes) return {};
  return std::unique_lock(lanes[turns++ % lanes.size()]);
}

absl::Status Parse(ByteBuffer bytes, Message& message) {
  const std::unique_lock turn = TurnToParse(bytes.Length());
  if (grpc::SerializationTraits<Message>::Deserialize(&bytes, &message).ok())
    return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat("the request is not a valid ", message.GetTypeName()));
}

absl::Status Serialize(const Message& message, ByteBuffer& bytes) {
  if (const size_t size = message.ByteSizeLong(); size > kMaxMessageBytes) {
    return absl::InvalidArgumentError(absl::StrCat("the reply would have ", size,
                                                   " bytes, and the limit is ", kMaxMessageBytes,
                                                   "; ask for fewer rows in one call"));
  }
  bool owns_buffer = false;
  const bool ok = grpc::SerializationTraits<Message>::Serialize(message, &bytes, &owns_buffer).ok();
  return ok ? absl::OkStatus() : absl::InternalError("the reply could not be serialized");
}

grpc::Status ToGrpc(const absl::Status& status) {
  // The text travels as metadata, escaped, and all of that must fit 8 KiB.
  constexpr size_t kMaxTextBytes = 2000;
  return {static_cast<grpc::StatusCode>(status.code()),
          std::string(status.message().substr(0, kMaxTextBytes))};
}

// A unary call has one request and one response; any other has a stream.
class GrpcCall final : public Call {
 public:
  GrpcCall(Registry& registry, grpc::ServerContext& context, Stream& stream)
      : Call(registry), context_(context), stream_(&stream) {}
  GrpcCall(Registry& registry, grpc::ServerContext& context, const ByteBuffer& request,
           ByteBuffer& response)
      : Call(registry), context_(context), request_(&request), response_(&response) {}

  absl::StatusOr<bool> Receive(Message& request) override {
    ByteBuffer bytes;
    if (request_ != nullptr) {
      bytes = *std::exchange(request_, nullptr);
    } else if (stream_ == nullptr || !stream_->Read(&bytes)) {
      return false;
    }
    if (bytes.Length() > max_request_bytes_)
      return absl::InvalidArgumentError("the request is too long");
    SDM_RETURN_IF_ERROR(Parse(bytes, request));
    return true;
  }

  absl::Status Send(const Message& response) override {
    if (stream_ == nullptr) return Serialize(response, *response_);
    ByteBuffer bytes;
    SDM_RETURN_IF_ERROR(Serialize(response, bytes));
    return stream_->Write(bytes) ? absl::OkStatus() : absl::CancelledError("the client has gone");
  }

  bool Cancelled() override {
    const std::lock_guard lock(context_mutex_);
    return context_.IsCancelled();
  }

  void Cancel() override { context_.TryCancel(); }

  grpc::ServerContext& context() { return context_; }
  // For a call that needs no token: a larger request is not parsed.
  void LimitRequests(size_t bytes) { max_request_bytes_ = bytes; }

 private:
  std::mutex context_mutex_;  // IsCancelled polls a queue that only a few threads may share.
  grpc::ServerContext& context_;
  Stream* stream_ = nullptr;
  const ByteBuffer* request_ = nullptr;
  ByteBuffer* response_ = nullptr;
  size_t max_request_bytes_ = SIZE_MAX;
};

// The guards that every call passes on its way to its route. No stranger's bytes are parsed.
class Gate {
 public:
  Gate(const Tokens& tokens, Metrics& metrics, size_t max_calls)
      : tokens_(tokens), metrics_(metrics), admission_(max_calls) {}

  Admission& admission() { return admission_; }

  grpc::Status ServeAndRecord(const Route& route, GrpcCall& call) {
    const absl::Time start = absl::Now();
    const absl::Status status = Serve(route, call);
    metrics_.RecordCall(route.method->name(), status.code(), absl::Now() - start);
    LogDebug(absl::StrCat(route.path, " ", status.ToString()));
    return ToGrpc(status);
  }

 private:
  absl::Status Serve(const Route& route, GrpcCall& call) {
    const auto& headers = call.context().client_metadata();
    const auto header = headers.find("authorization");
    SDM_RETURN_IF_ERROR(tokens_.Authorize(
        header == headers.end() ? ""
                                : absl::string_view(header->second.data(), header->second.size()),
        route.role));

    const std::unique_ptr<Message> request(route.request_prototype->New());
    SDM_ASSIGN_OR_RETURN(const bool arrived, call.Receive(*request));
    if (!arrived) return absl::InvalidArgumentError("the stream held no request");

    if (route.never_refused) return Handle(route, call, *request);
    const std::string memory_name = MemoryNameIn(*request);
    if (absl::Status admitted = admission_.Enter(memory_name); !admitted.ok()) {
      call.context().AddTrailingMetadata(kRetryPushbackKey, "50");
      return admitted;
    }
    const absl::Cleanup leave = [&] { admission_.Leave(memory_name); };
    return Handle(route, call, *request);
  }

  static absl::Status Handle(const Route& route, Call& call, const Message& request) {
    const std::unique_ptr<Message> response(route.response_prototype->New());
    SDM_RETURN_IF_ERROR(route.handle(call, request, *response));
    return route.method->server_streaming() ? absl::OkStatus() : call.Send(*response);
  }

  const Tokens& tokens_;
  Metrics& metrics_;
  Admission admission_;
};

// Registers routes as protoc's generated code would, but for raw bytes.
class RoutedService final : public grpc::Service {
 public:
  RoutedService(const Routes& routes, Gate& gate, Health& health, Registry& registry) {
    constexpr size_t kMaxHealthRequestBytes = 1024;
    AddUnary("/grpc.health.v1.Health/Check", [&](Service*, grpc::ServerContext* context,
                                                 const ByteBuffer* request, ByteBuffer* response) {
      GrpcCall call(registry, *context, *request, *response);
      call.LimitRequests(kMaxHealthRequestBytes);
      return ToGrpc(health.Check(call));
    });
    AddStreaming("/grpc.health.v1.Health/Watch",
                 [&](Service*, grpc::ServerContext* context, Stream* stream) {
                   GrpcCall call(registry, *context, *stream);
                   call.LimitRequests(kMaxHealthRequestBytes);
                   return ToGrpc(health.Watch(call));
                 });
    for (const Route& route : routes.all()) {
      if (route.method->client_streaming() || route.method->server_streaming()) {
        AddStreaming(route.path.c_str(),
                     [&](Service*, grpc::ServerContext* context, Stream* stream) {
                       GrpcCall call(registry, *context, *stream);
                       return gate.ServeAndRecord(route, call);
                     });
      } else {
        AddUnary(route.path.c_str(), [&](Service*, grpc::ServerContext* context,
                                         const ByteBuffer* request, ByteBuffer* response) {
          GrpcCall call(registry, *context, *request, *response);
          return gate.ServeAndRecord(route, call);
        });
      }
    }
  }

 private:
  // `path` must outlive the service. AddMethod takes ownership.
  void AddUnary(const char* path, auto handle) {
    namespace rpc = grpc::internal;
    AddMethod(new rpc::RpcServiceMethod(
        path, rpc::RpcMethod::NORMAL_RPC,
        new rpc::RpcMethodHandler<Service, ByteBuffer, ByteBuffer>(handle, this)));
  }
  void AddStreaming(const char* path, auto handle) {
    namespace rpc = grpc::internal;
    AddMethod(new rpc::RpcServiceMethod(
        path, rpc::RpcMethod::BIDI_STREAMING,
        new rpc::BidiStreamingHandler<Service, ByteBuffer, ByteBuffer>(handle, this)));
  }
};

absl::StatusOr<std::shared_ptr<grpc::ServerCredentials>> Credentials(const TlsFiles& files) {
  if (files.certificate.empty()) return grpc::InsecureServerCredentials();
  grpc::SslServerCredentialsOptions tls;
  auto& own = tls.pem_key_cert_pairs.emplace_back();
  SDM_ASSIGN_OR_RETURN(own.cert_chain, ReadTextFile(files.certificate));
  SDM_ASSIGN_OR_RETURN(own.private_key, ReadTextFile(files.key));
  if (!files.client_ca.empty()) {
    SDM_ASSIGN_OR_RETURN(tls.pem_root_certs, ReadTextFile(files.client_ca));
    tls.client_certificate_request = GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY;
  }
  return grpc::SslServerCredentials(tls);
}

class RunningServer final : public GrpcServer {
 public:
  RunningServer(const Options& options, const Routes& routes, const Tokens& tokens,
                Registry& registry, Metrics& metrics)
      : options_(options),
        gate_(tokens, metrics, options.max_calls),
        health_(routes, registry),
        service_(routes, gate_, health_, registry) {}

  ~RunningServer() override {
    if (server_ == nullptr) return;
    health_.Stop();
    gate_.admission().Drain(std::chrono::seconds(2));
    // Long enough for the last replies. gRPC would spend any longer time waiting on idle clients.
    server_->Shutdown(std::chrono::system_clock::now() + std::chrono::milliseconds(50));
  }

  absl::Status Listen() {
    // Debian's Abseil leaves this on, and every gRPC call would pay for it.
    absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
    grpc_init();  // Never undone: after a large reply, gRPC can take 10 s to shut itself down.
    grpc::ServerBuilder builder;
    SDM_ASSIGN_OR_RETURN(const auto credentials, Credentials(options_.tls));
    builder.AddListeningPort(options_.listen, credentials, &port_);
    // Otherwise a second server would silently share the port.
    builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
    // Frees the streams of clients that vanished.
    builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, 60'000);
    builder.AddChannelArgument(GRPC_ARG_ENABLE_CHANNELZ, 0);
    // With fewer, threads end and start again all the time under concurrent calls.
    builder.SetSyncServerOption(grpc::ServerBuilder::MAX_POLLERS, 8);
    // A backstop for streams that never send a request, which Admission does not see.
    grpc::ResourceQuota quota;
    builder.SetResourceQuota(quota.SetMaxThreads(static_cast<int>(2 * options_.max_calls + 512)));
    builder.RegisterService(&service_);
    server_ = builder.BuildAndStart();
    if (server_ != nullptr && port_ != 0) return absl::OkStatus();
    return absl::UnavailableError(absl::StrCat(
        "cannot listen on ", options_.listen,
        ": the port is in use, the address is not this machine's",
        options_.tls.key.empty() ? "" : ", or the TLS files are not a matching PEM pair"));
  }

  std::string address() const override {
    const absl::string_view asked = options_.listen;
    return absl::EndsWith(asked, ":0") ? absl::StrCat(absl::StripSuffix(asked, "0"), port_)
                                       : options_.listen;
  }

 private:
  const Options& options_;
  Gate gate_;
  Health health_;
  RoutedService service_;
  std::unique_ptr<grpc::Server> server_;
  int port_ = 0;
};

}  // namespace

absl::StatusOr<std::unique_ptr<GrpcServer>> GrpcServer::Start(const Options& options,
                                                              const Routes& routes,
                                                              const Tokens& tokens,
                                                              Registry& registry,
                                                              Metrics& metrics) {
  auto server = std::make_unique<RunningServer>(options, routes, tokens, registry, metrics);
  SDM_RETURN_IF_ERROR(server->Listen());
  return server;
}

}  // namespace sdm::server
