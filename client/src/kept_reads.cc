#include "client/src/kept_reads.h"

#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/grpcpp.h>
#include <grpcpp/impl/codegen/proto_utils.h>

#include <algorithm>
#include <utility>

#include "absl/time/clock.h"
#include "common/method_path.h"

namespace sdm::client {
namespace {

constexpr absl::Duration kLongestPause = absl::Milliseconds(20);
// A call takes requests for so long. It thus has a deadline, which frees the server's thread if we
// fall silent, and a load balancer gets to choose again.
constexpr absl::Duration kLifetime = absl::Seconds(1);
// A small read is answered sooner than a thread can sleep and be woken, so we first poll this long.
constexpr absl::Duration kBusyWait = absl::Microseconds(100);

}  // namespace

// Its destruction cancels it.
class KeptReads::OpenCall {
 public:
  OpenCall(std::shared_ptr<grpc::Channel> channel, std::string path,
           const ConnectionOptions& options)
      : channel_(std::move(channel)), path_(std::move(path)), expiry_(absl::Now() + kLifetime) {
    context_.set_deadline(absl::ToChronoTime(expiry_ + options.timeout));
    context_.AddMetadata(kKeepOpenKey, "1");
    if (!options.token.empty()) context_.AddMetadata("authorization", "Bearer " + options.token);
    context_.set_initial_metadata_corked(true);  // It leaves with the first request.
    stream_ = grpc::TemplatedGenericStub<Message, Message>(channel_).PrepareCall(&context_, path_,
                                                                                 &queue_);
    stream_->StartCall(nullptr);
  }

  ~OpenCall() {
    queue_.Shutdown();
    void* tag = nullptr;
    for (bool ok = false; queue_.Next(&tag, &ok);) continue;
  }

  const std::string& path() const { return path_; }
  bool IsUsable(const std::shared_ptr<grpc::Channel>& channel, absl::Time now) const {
    return channel == channel_ && now < expiry_;
  }
  // After an answer. A server that is full, or older, has ended the call instead.
  bool IsKept() const { return context_.GetServerInitialMetadata().count(kKeepOpenKey) > 0; }

  // Nothing if the call has ended for a reason that an ordinary one may not meet, or explains
  // better.
  std::optional<grpc::Status> Exchange(const Message& request, Message& response,
                                       absl::Duration timeout) {
    deadline_ = absl::Now() + timeout;
    // A write fails only if the read does too.
    stream_->Write(request, this);
    stream_->Read(&response, this);
    if (Wait(2)) return grpc::Status::OK;
    grpc::Status status;
    stream_->Finish(&status, this);
    Wait(1);
    if (timed_out_) return grpc::Status(grpc::DEADLINE_EXCEEDED, "");
    const grpc::StatusCode code = status.error_code();
    if (code == grpc::OK || code == grpc::CANCELLED || code == grpc::RESOURCE_EXHAUSTED) {
      return std::nullopt;
    }
    return status;
  }

 private:
  // Whether all of so many steps succeeded in time.
  bool Wait(int steps) {
    bool all_ok = true;
    for (const absl::Time rest = absl::Now() + kBusyWait; steps > 0;) {
      const absl::Time now = absl::Now();
      if (now >= deadline_ && !std::exchange(timed_out_, true)) context_.TryCancel();
      const absl::Time until = timed_out_ ? absl::InfiniteFuture() : deadline_;
      void* tag = nullptr;
      bool ok = false;
      const auto event = now < rest ? queue_.AsyncNext(&tag, &ok, gpr_inf_past(GPR_CLOCK_MONOTONIC))
                                    : queue_.AsyncNext(&tag, &ok, absl::ToChronoTime(until));
      if (event == grpc::CompletionQueue::GOT_EVENT) {
        all_ok &= ok;
        --steps;
      }
    }
    return all_ok && !timed_out_;
  }

  const std::shared_ptr<grpc::Channel> channel_;
  const std::string path_;
  const absl::Time expiry_;
  grpc::CompletionQueue queue_;
  grpc::ClientContext context_;
  std::unique_ptr<grpc::ClientAsyncReaderWriter<Message, Message>> stream_;
  absl::Time deadline_;  // Of the present request.
  bool timed_out_ = false;
};

KeptReads::KeptReads(const ConnectionOptions& options) : options_(options) {}
KeptReads::~KeptReads() = default;

std::unique_ptr<KeptReads::OpenCall> KeptReads::Take(const std::shared_ptr<grpc::Channel>& channel,
                                                     const std::string& path) {
  const absl::Time now = absl::Now();
  const MutexLock lock(mutex_);
  const bool follows = path == last_path_ && now - last_time_ < kLongestPause;
  last_path_ = path;
  last_time_ = now;
  std::erase_if(idle_, [&](const auto& call) { return !call->IsUsable(channel, now); });
  const auto found = std::ranges::find(idle_, path, &OpenCall::path);
  if (found == idle_.end()) {
    return follows ? std::make_unique<OpenCall>(channel, path, options_) : nullptr;
  }
  std::unique_ptr<OpenCall> call = std::move(*found);
  idle_.erase(found);
  return call;
}

std::optional<grpc::Status> KeptReads::Try(const std::shared_ptr<grpc::Channel>& channel,
                                           const std::string& path, const Message& request,
                                           Message& response) {
  std::unique_ptr<OpenCall> call = Take(channel, path);
  if (call == nullptr) return std::nullopt;
  std::optional<grpc::Status> status = call->Exchange(request, response, options_.timeout);
  if (status && status->ok() && call->IsKept()) {
    const MutexLock lock(mutex_);
    idle_.push_back(std::move(call));
  }
  return status;
}

}  // namespace sdm::client
