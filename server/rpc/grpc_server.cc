#include "server/rpc/grpc_server.h"

#include <grpcpp/grpcpp.h>
#include <grpcpp/support/method_handler.h>
#include <openssl/ssl.h>

#include <chrono>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/clock.h"
#include "common/method_path.h"
#include "server/metrics.h"
#include "server/process/logging.h"
#include "server/process/resources.h"
#include "server/rpc/admission.h"
#include "server/rpc/grpc_call.h"
#include "server/rpc/health.h"
#include "server/rpc/listener.h"
#include "server/rpc/routes.h"

namespace sdm::server {
namespace {

using grpc::ByteBuffer;

grpc::Status ToGrpc(const absl::Status& status) {
  // The text travels as metadata, escaped, and all of that must fit 8 KiB.
  constexpr size_t kMaxTextBytes = 2000;
  return {static_cast<grpc::StatusCode>(status.code()),
          std::string(status.message().substr(0, kMaxTextBytes))};
}

// What the budget leaves of the limit that it would be derived from, or of the real one.
size_t SpareBytes(size_t budget) {
  const size_t usable = UsableRamBytes();
  return std::min(budget / 3, usable - std::min(usable, budget));
}

absl::string_view Header(const grpc::ServerContext& context, const char* key) {
  const auto found = context.client_metadata().find(key);
  if (found == context.client_metadata().end()) return "";
  return {found->second.data(), found->second.size()};
}

// The guards that every call passes on its way to its route. No stranger's bytes are read.
class Gate {
 public:
  Gate(const Options& options, const Tokens& tokens, Registry& registry, Metrics& metrics)
      : tokens_(tokens),
        registry_(registry),
        metrics_(metrics),
        admission_(options.max_calls),
        ram_(SpareBytes(options.memory_budget)) {}

  Admission& admission() { return admission_; }
  const CallRam& ram() const { return ram_; }

  // A read whose client asks for it is kept open while there is room, and takes one request after
  // another. Each is admitted and recorded as a call of its own, and an error ends them all.
  grpc::Status Serve(const Route& route, grpc::ServerContext& context, GrpcStream& stream) {
    absl::Status status = tokens_.Authorize(Header(context, "authorization"), route.role);
    ByteSemaphore::Lease room(ram_.kept, [&] { context.TryCancel(); });
    const bool kept = status.ok() && route.role == Role::kReadOnly && route.is_unary() &&
                      !Header(context, kKeepOpenKey).empty() && room.TryGrowTo(kMaxMessageBytes);
    if (kept) context.AddInitialMetadata(kKeepOpenKey, "1");
    ByteBuffer next;
    do {
      const absl::Time start = absl::Now();
      if (status.ok()) status = ServeOne(route, context, stream, next, kept);
      metrics_.RecordCall(route.method->name(), status.code(), absl::Now() - start);
      LogDebug(absl::StrCat(route.path, " ", status.ToString()));
    } while (kept && status.ok() && room.AwaitClient([&] { return stream.Read(&next); }));
    return ToGrpc(status);
  }

 private:
  absl::Status ServeOne(const Route& route, grpc::ServerContext& context, GrpcStream& stream,
                        ByteBuffer& wire, bool kept) {
    const auto serve = [&](GrpcCall&& call) {
      return call.Serve(route, [&](const Message& request, Message& response) {
        if (route.never_refused) return route.handle(call, request, response);
        const std::string memory_name = MemoryNameIn(request);
        if (absl::Status admitted = admission_.Enter(memory_name); !admitted.ok()) {
          return PushBack(context, std::move(admitted));
        }
        const absl::Cleanup leave = [&] { admission_.Leave(memory_name); };
        return route.handle(call, request, response);
      });
    };
    // If a server's call to another waited for RAM there, the two could wait for each other.
    if (route.role == Role::kNode) return serve(GrpcCall(registry_, context, stream));
    if (route.is_unary()) return serve(UnaryCall(registry_, context, stream, ram_, wire, kept));
    return serve(StreamingCall(registry_, context, stream, ram_));
  }

  const Tokens& tokens_;
  Registry& registry_;
  Metrics& metrics_;
  Admission admission_;
  CallRam ram_;
};

// Registers routes as protoc's generated code would, but for raw bytes.
class RoutedService final : public grpc::Service {
 public:
  RoutedService(const Routes& routes, Gate& gate, Health& health, Registry& registry) {
    // A stream would let a stranger who sends no request hold a thread.
    AddUnary("/grpc.health.v1.Health/Check",
             [&](Service*, grpc::ServerContext*, const ByteBuffer* request, ByteBuffer* response) {
               return ToGrpc(CheckHealth(health, *request, *response));
             });
    AddStreaming("/grpc.health.v1.Health/Watch",
                 [&](Service*, grpc::ServerContext* context, GrpcStream* stream) {
                   GrpcCall call(registry, *context, *stream, kMaxHealthRequestBytes);
                   return ToGrpc(health.Watch(call));
                 });
    for (const Route& route : routes.all()) {
      AddStreaming(route.path.c_str(),
                   [&](Service*, grpc::ServerContext* context, GrpcStream* stream) {
                     return gate.Serve(route, *context, *stream);
                   });
    }
  }

 private:
  static constexpr size_t kMaxHealthRequestBytes = 1024;

  static absl::Status CheckHealth(const Health& health, const ByteBuffer& wire, ByteBuffer& reply) {
    grpc::health::v1::HealthCheckRequest request;
    SDM_RETURN_IF_ERROR(Parse(wire, kMaxHealthRequestBytes, request));
    SDM_ASSIGN_OR_RETURN(const auto response, health.Check(request));
    return Serialize(response, reply);
  }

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

// gRPC reports bad files only for a listener of its own, and would drop every connection of ours.
absl::Status CheckTlsFiles(const TlsFiles& files) {
  const std::unique_ptr<SSL_CTX, void (*)(SSL_CTX*)> tls(SSL_CTX_new(TLS_server_method()),
                                                         SSL_CTX_free);
  SSL_CTX_set_default_passwd_cb(tls.get(), [](char*, int, int, void*) { return 0; });
  if (SSL_CTX_use_certificate_chain_file(tls.get(), files.certificate.c_str()) != 1 ||
      SSL_CTX_use_PrivateKey_file(tls.get(), files.key.c_str(), SSL_FILETYPE_PEM) != 1 ||
      SSL_CTX_check_private_key(tls.get()) != 1) {
    return absl::InvalidArgumentError("--tls-cert and --tls-key are not a matching PEM pair");
  }
  if (!files.client_ca.empty() &&
      SSL_CTX_load_verify_file(tls.get(), files.client_ca.c_str()) != 1) {
    return absl::InvalidArgumentError("--tls-client-ca holds no PEM certificate");
  }
  return absl::OkStatus();
}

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
  SDM_RETURN_IF_ERROR(CheckTlsFiles(files));
  return grpc::SslServerCredentials(tls);
}

void SetTransportOptions(grpc::ServerBuilder& builder) {
  // Frees the descriptors and streams of clients that vanished, or that never spoke.
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, 60'000);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_PERMIT_WITHOUT_CALLS, 1);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  builder.AddChannelArgument(GRPC_ARG_SERVER_HANDSHAKE_TIMEOUT_MS, 20'000);
  // Clients choose their own keepalive.
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PING_STRIKES, 0);
  // Keeps a stream's window at 64 KiB until we read. Otherwise it grows to hold whole requests.
  builder.AddChannelArgument(GRPC_ARG_HTTP2_BDP_PROBE, 0);
  // Each connection keeps a buffer of up to this size.
  builder.AddChannelArgument(GRPC_ARG_TCP_MAX_READ_CHUNK_SIZE, 32 << 10);
  // gRPC would inflate a message whole before it checks the size. It does so even for an algorithm
  // that it goes on to refuse.
  builder.SetCompressionAlgorithmSupportStatus(GRPC_COMPRESS_GZIP, false);
  builder.SetCompressionAlgorithmSupportStatus(GRPC_COMPRESS_DEFLATE, false);
  builder.AddChannelArgument(GRPC_ARG_ENABLE_PER_MESSAGE_DECOMPRESSION, 0);
  builder.AddChannelArgument(GRPC_ARG_ENABLE_CHANNELZ, 0);
}

class RunningServer final : public GrpcServer {
 public:
  RunningServer(const Options& options, const Routes& routes, const Tokens& tokens,
                Registry& registry, Metrics& metrics)
      : options_(options),
        gate_(options, tokens, registry, metrics),
        health_(routes, registry),
        service_(routes, gate_, health_, registry) {}

  ~RunningServer() override {
    if (server_ == nullptr) return;
    health_.Stop();
    gate_.admission().Drain(std::chrono::seconds(2));
    listener_ = nullptr;
    // Long enough for the last replies. gRPC would spend any longer time waiting on idle clients.
    server_->Shutdown(std::chrono::system_clock::now() + std::chrono::milliseconds(50));
  }

  absl::Status Listen() {
    // Debian's Abseil leaves this on, and every gRPC call would pay for it.
    absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
    grpc_init();  // Never undone: after a large reply, gRPC can take 10 s to shut itself down.
    grpc::ServerBuilder builder;
    SDM_ASSIGN_OR_RETURN(const auto credentials, Credentials(options_.tls));
    SDM_ASSIGN_OR_RETURN(listener_, Listener::Bind(options_.listen));
    acceptor_ = builder.experimental().AddExternalConnectionAcceptor(
        grpc::ServerBuilder::experimental_type::ExternalConnectionType::FROM_FD, credentials);
    SetTransportOptions(builder);
    // With fewer, threads end and start again all the time under concurrent calls.
    builder.SetSyncServerOption(grpc::ServerBuilder::MAX_POLLERS, 32);
    // Backstops, for calls that Admission has not seen yet, and for a message past the size limit,
    // which gRPC would receive whole before it refuses it.
    grpc::ResourceQuota quota;
    quota.SetMaxThreads(static_cast<int>(2 * options_.max_calls + 512));
    builder.SetResourceQuota(quota.Resize(gate_.ram().total()));
    builder.RegisterService(&service_);
    server_ = builder.BuildAndStart();
    if (server_ == nullptr) return absl::InternalError("gRPC did not start");
    listener_->Start([this](int connection) {
      grpc::experimental::ExternalConnectionAcceptor::NewConnectionParameters accepted{
          .fd = connection};
      acceptor_->HandleNewConnection(&accepted);
    });
    return absl::OkStatus();
  }

  std::string address() const override { return listener_->address(); }

 private:
  const Options& options_;
  Gate gate_;
  Health health_;
  RoutedService service_;
  std::unique_ptr<grpc::Server> server_;
  std::unique_ptr<grpc::experimental::ExternalConnectionAcceptor> acceptor_;
  std::unique_ptr<Listener> listener_;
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
