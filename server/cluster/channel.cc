#include "server/cluster/channel.h"

#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/grpcpp.h>
#include <grpcpp/impl/codegen/proto_utils.h>

#include <optional>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "common/defaults.h"
#include "common/method_path.h"
#include "common/mutex.h"
#include "common/status_macros.h"

namespace sdm::server::cluster {
namespace {

using Stub = grpc::TemplatedGenericStub<Message, Message>;
using UnaryStub = grpc::TemplatedGenericStub<Message, grpc::ByteBuffer>;

std::string PathFor(const Message& request) {
  return MethodPath(*MethodFor(*request.GetDescriptor()));
}

// The generic stub is asynchronous, so each step of a call is followed by Wait.
struct Steps {
  Steps(const Header& header, Watch abandon_if) : watch(std::move(abandon_if)) {
    if (!header.value.empty()) context.AddMetadata(header.name, header.value);
  }

  ~Steps() {
    queue.Shutdown();
    void* tag = nullptr;
    for (bool ok = false; queue.Next(&tag, &ok);) {
    }
  }

  bool Wait() {
    void* tag = nullptr;
    bool ok = false;
    while (queue.AsyncNext(&tag, &ok, absl::ToChronoTime(absl::Now() + absl::Milliseconds(50))) ==
           grpc::CompletionQueue::TIMEOUT) {
      if (abandoned.ok()) abandoned = watch();
      if (!abandoned.ok()) context.TryCancel();
    }
    return ok;
  }

  absl::Status Outcome(const std::string& address) const {
    if (status.ok()) return absl::OkStatus();
    SDM_RETURN_IF_ERROR(abandoned);
    const grpc::StatusCode code = status.error_code();
    if (code == grpc::UNAVAILABLE || code == grpc::CANCELLED || code == grpc::UNKNOWN ||
        code == grpc::DEADLINE_EXCEEDED ||
        context.GetServerTrailingMetadata().count(kRetryPushbackKey) > 0) {
      return absl::UnavailableError(absl::StrCat(address, ": ", status.error_message()));
    }
    return {static_cast<absl::StatusCode>(code), status.error_message()};
  }

  const Watch watch;
  grpc::CompletionQueue queue;
  grpc::ClientContext context;
  grpc::Status status;
  absl::Status abandoned;
};

class GrpcStream final : public Stream {
 public:
  GrpcStream(Stub stub, std::string address, const Message& first, const Header& header,
             Watch watch)
      : address_(std::move(address)),
        steps_(header, std::move(watch)),
        call_(stub.PrepareCall(&steps_.context, PathFor(first), &steps_.queue)) {
    // The headers then leave with the first message, and the start is no step to wait for.
    steps_.context.set_initial_metadata_corked(true);
    call_->StartCall(this);
    Write(first);
  }

  ~GrpcStream() override {
    if (outcome_) return;
    steps_.context.TryCancel();
    Finish();
  }

  bool Write(const Message& request) override {
    if (!writable_) return false;
    call_->Write(request, this);
    return writable_ = steps_.Wait();
  }

  void EndWrites() override {
    if (!std::exchange(writable_, false)) return;
    call_->WritesDone(this);
    steps_.Wait();
  }

  absl::StatusOr<bool> Read(Message& response) override {
    if (!outcome_) {
      call_->Read(&response, this);
      if (steps_.Wait()) return true;
      Finish();
    }
    SDM_RETURN_IF_ERROR(*outcome_);
    return false;
  }

 private:
  void Finish() {
    writable_ = false;
    call_->Finish(&steps_.status, this);
    steps_.Wait();
    outcome_ = steps_.Outcome(address_);
  }

  const std::string address_;
  Steps steps_;
  const std::unique_ptr<grpc::ClientAsyncReaderWriter<Message, Message>> call_;
  bool writable_ = true;
  std::optional<absl::Status> outcome_;
};

// One message each way. That takes one step, where a stream takes four.
class UnaryCall final : public Stream {
 public:
  UnaryCall(UnaryStub stub, std::string address, const Message& request, const Header& header,
            Watch watch, absl::Time deadline)
      : address_(std::move(address)), steps_(header, std::move(watch)) {
    steps_.context.set_deadline(absl::ToChronoTime(deadline));
    call_ = stub.PrepareUnaryCall(&steps_.context, PathFor(request), request, &steps_.queue);
    call_->StartCall();
    call_->Finish(&reply_, &steps_.status, this);
  }

  ~UnaryCall() override {
    if (finished_) return;
    steps_.context.TryCancel();
    steps_.Wait();
  }

  bool Write(const Message& /*request*/) override { return false; }
  void EndWrites() override {}

  absl::StatusOr<bool> Read(Message& response) override {
    const bool first = !std::exchange(finished_, true);
    if (first) steps_.Wait();
    SDM_RETURN_IF_ERROR(steps_.Outcome(address_));
    if (!first || grpc::SerializationTraits<Message>::Deserialize(&reply_, &response).ok())
      return first;
    return absl::InternalError(absl::StrCat("the reply of ", address_, " is damaged"));
  }

 private:
  const std::string address_;
  Steps steps_;
  grpc::ByteBuffer reply_;
  std::unique_ptr<grpc::ClientAsyncResponseReader<grpc::ByteBuffer>> call_;
  bool finished_ = false;
};

std::shared_ptr<grpc::Channel> NewChannel(const std::string& address, const ClientTls& tls) {
  grpc::ChannelArguments arguments;
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, 10'000);  // etcd allows one every 5 s.
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, 5'000);
  arguments.SetInt(GRPC_ARG_MIN_RECONNECT_BACKOFF_MS, 3'000);  // Limits a connect.
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  arguments.SetInt(GRPC_ARG_ENABLE_CHANNELZ, 0);
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  arguments.SetMaxReceiveMessageSize(-1);  // etcd's ranges are bounded by their count.
  const auto credentials = tls.enabled
                               ? grpc::SslCredentials({tls.authority, tls.key, tls.certificate})
                               : grpc::InsecureChannelCredentials();
  return grpc::CreateCustomChannel(address, credentials, arguments);
}

class GrpcChannel final : public Channel {
 public:
  GrpcChannel(std::string address, ClientTls tls)
      : address_(std::move(address)), tls_(std::move(tls)) {}

  absl::Status Call(const Message& request, Message& response, const Header& header,
                    absl::Duration timeout) override {
    return UnaryCall(UnaryStub(Connect()), address_, request, header, absl::OkStatus,
                     absl::Now() + timeout)
        .Expect(response);
  }

  std::unique_ptr<Stream> Open(const Message& first, const Header& header, Watch watch) override {
    const google::protobuf::MethodDescriptor& method = *MethodFor(*first.GetDescriptor());
    if (!method.client_streaming() && !method.server_streaming()) {
      return std::make_unique<UnaryCall>(UnaryStub(Connect()), address_, first, header,
                                         std::move(watch), absl::InfiniteFuture());
    }
    return std::make_unique<GrpcStream>(Stub(Connect()), address_, first, header, std::move(watch));
  }

 private:
  // A channel that has failed to connect is replaced. Left to itself it would back off, and keep
  // an address that its name no longer has.
  std::shared_ptr<grpc::Channel> Connect() {
    const MutexLock lock(mutex_);
    if (channel_ == nullptr || channel_->GetState(false) == GRPC_CHANNEL_TRANSIENT_FAILURE) {
      channel_ = NewChannel(address_, tls_);
    }
    return channel_;
  }

  const std::string address_;
  const ClientTls tls_;
  Mutex mutex_;
  std::shared_ptr<grpc::Channel> channel_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace

absl::Status Stream::Expect(Message& response) {
  SDM_ASSIGN_OR_RETURN(const bool arrived, Read(response));
  return arrived ? absl::OkStatus() : absl::UnavailableError("another server ended a call early");
}

std::shared_ptr<Channel> Channel::To(const std::string& address, const ClientTls& tls) {
  return std::make_shared<GrpcChannel>(address, tls);
}

}  // namespace sdm::server::cluster
