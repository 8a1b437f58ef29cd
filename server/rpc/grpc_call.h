#pragma once

#include <grpcpp/grpcpp.h>
#include <grpcpp/support/sync_stream.h>

#include <atomic>

#include "common/defaults.h"
#include "common/mutex.h"
#include "server/rpc/byte_semaphore.h"
#include "server/rpc/routes.h"

// Calls as gRPC brings them, and the RAM that they take.
namespace sdm::server {

// Every RPC is served as a stream, which is the same on the wire. gRPC would read a unary call's
// request before asking us, but it leaves a stream's with the client until we read it.
using GrpcStream = grpc::ServerReaderWriter<grpc::ByteBuffer, grpc::ByteBuffer>;

// The RAM of the calls in flight, by its use. A call that waits for `working` holds only `queued`,
// and one that waits for another of them holds none, so they cannot deadlock.
struct CallRam {
  // `spare_bytes` is what the memories' budget leaves of the process's limit. Over a third of it
  // stays for the program, its threads and its connections.
  explicit CallRam(size_t spare_bytes);

  size_t total() const { return 21 * unit; }

  // The allocator keeps what a call has freed, in a heap that the next call may not use. So it is
  // made to give that back, often enough that it stays a small part of the total.
  void NoteFreed(size_t bytes);

  const size_t unit;
  std::atomic<size_t> freed = 0;
  ByteSemaphore arriving{3 * unit};   // Requests whose size is not known yet.
  ByteSemaphore queued{2 * unit};     // Requests that wait, unparsed, for their turn to work.
  ByteSemaphore working{10 * unit};   // Parsed requests, scratch space and replies.
  ByteSemaphore streaming{5 * unit};  // Backups, exports and uploads, which last long.
  // The next requests of calls that are kept open. Each such call also holds a thread.
  ByteSemaphore kept{std::min(unit, 64 * kMaxMessageBytes), std::chrono::seconds(1)};
};

// Refuses a request that would take more than `max_parsed_bytes`.
absl::Status Parse(const grpc::ByteBuffer& bytes, size_t max_parsed_bytes, Message& request);
absl::Status Serialize(const Message& response, grpc::ByteBuffer& bytes);

// Tells the client that it may send the call again soon, and returns `refusal`.
absl::Status PushBack(grpc::ServerContext& context, absl::Status refusal);

// A call whose RAM is not counted.
class GrpcCall : public Call {
 public:
  // Takes the call's first request, and sets its response.
  using Handler = absl::FunctionRef<absl::Status(const Message&, Message&)>;

  GrpcCall(Registry& registry, grpc::ServerContext& context, GrpcStream& stream,
           size_t max_parsed_bytes = SIZE_MAX);

  virtual absl::Status Serve(const Route& route, Handler handle);

  absl::StatusOr<bool> Receive(Message& request) override;
  absl::Status Send(const Message& response) override;
  bool Cancelled() override;
  // Ends the call, and any Send that is blocked. Thread-safe.
  void Cancel() { context_.TryCancel(); }

 protected:
  grpc::ServerContext& context() const { return context_; }
  GrpcStream& stream() const { return stream_; }

 private:
  using Clock = std::chrono::steady_clock;

  grpc::ServerContext& context_;
  GrpcStream& stream_;
  const size_t max_parsed_bytes_;

  Mutex poll_mutex_;  // IsCancelled polls a queue that only a few threads may share.
  std::atomic<Clock::time_point> next_poll_;
  std::atomic<bool> cancelled_ = false;
};

// Holds room for one part at a time, from its start to its end.
class StreamingCall final : public GrpcCall {
 public:
  StreamingCall(Registry& registry, grpc::ServerContext& context, GrpcStream& stream, CallRam& ram);

  absl::Status Serve(const Route& route, Handler handle) override;
  absl::StatusOr<bool> Receive(Message& request) override;
  absl::Status Send(const Message& response) override;

 private:
  CallRam& ram_;
  ByteSemaphore::Lease streaming_;
};

// Counts its request before it is read and again before it is parsed, and its reply until it has
// left. A handler that cannot have what it asks Reserve for is run again once it can.
class UnaryCall final : public GrpcCall {
 public:
  // `wire` is the request if that has been read. A call that is `kept` goes on after the reply.
  UnaryCall(Registry& registry, grpc::ServerContext& context, GrpcStream& stream, CallRam& ram,
            grpc::ByteBuffer& wire, bool kept);

  absl::Status Serve(const Route& route, Handler handle) override;
  absl::Status Reserve(size_t bytes) override;

 private:
  // Refuses a large request for which the queue has no room. To wait here would hold up small ones.
  absl::Status Enqueue(size_t wire_bytes);

  CallRam& ram_;
  grpc::ByteBuffer& wire_;
  const bool kept_;
  ByteSemaphore::Lease arriving_;
  ByteSemaphore::Lease queued_;
  ByteSemaphore::Lease working_;
  size_t needed_bytes_ = 0;
  bool ran_short_ = false;
};

}  // namespace sdm::server
