#include "server/rpc/grpc_call.h"

#include <grpcpp/impl/codegen/proto_utils.h>
#include <malloc.h>

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "common/byte_size.h"
#include "common/defaults.h"
#include "server/rpc/parsed_size.h"

namespace sdm::server {
namespace {

using grpc::ByteBuffer;

// So little is bounded by the number of calls, and never waits behind a large call.
constexpr size_t kUncountedBytes = 64 << 10;
// The parsed request, the change that is made of it, and the model's view of that.
constexpr size_t kCopiesOfRequest = 3;
// A part as it is made, as a message, and serialized.
constexpr size_t kStreamBytes = 6 << 20;
constexpr std::chrono::milliseconds kPollPause(1);

// Refuses a request that would take more than `limit`.
absl::StatusOr<size_t> CheckParsedSize(ByteBuffer wire, const Message& prototype, size_t limit) {
  const size_t size = wire.Length();
  if (size * kMaxParsedGrowth <= kUncountedBytes) return size;
  grpc::ProtoBufferReader reader(&wire);
  const size_t bytes = ParsedSize(*prototype.GetDescriptor(), reader, size);
  if (bytes <= limit) return bytes;
  return absl::ResourceExhaustedError(
      absl::StrCat("the request would take ", ByteSize(bytes), " of RAM once it is parsed, and ",
                   "this server allows ", ByteSize(limit), "; send fewer rows in one call"));
}

absl::Status Deserialize(ByteBuffer wire, Message& request) {
  if (grpc::SerializationTraits<Message>::Deserialize(&wire, &request).ok())
    return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat("the request is not a valid ", request.GetTypeName()));
}

absl::Status NoRequestError() { return absl::InvalidArgumentError("the call held no request"); }

absl::Status Write(GrpcStream& stream, const ByteBuffer& bytes) {
  return stream.Write(bytes) ? absl::OkStatus() : absl::CancelledError("the client has gone");
}

}  // namespace

absl::Status Parse(const ByteBuffer& bytes, size_t max_parsed_bytes, Message& request) {
  SDM_RETURN_IF_ERROR(CheckParsedSize(bytes, request, max_parsed_bytes).status());
  return Deserialize(bytes, request);
}

absl::Status Serialize(const Message& response, ByteBuffer& bytes) {
  if (const size_t size = response.ByteSizeLong(); size > kMaxMessageBytes) {
    return absl::InvalidArgumentError(absl::StrCat("the reply would have ", size,
                                                   " bytes, and the limit is ", kMaxMessageBytes,
                                                   "; ask for fewer rows in one call"));
  }
  bool owns_buffer = false;
  const bool ok =
      grpc::SerializationTraits<Message>::Serialize(response, &bytes, &owns_buffer).ok();
  return ok ? absl::OkStatus() : absl::InternalError("the reply could not be serialized");
}

absl::Status PushBack(grpc::ServerContext& context, absl::Status refusal) {
  context.AddTrailingMetadata(kRetryPushbackKey, "50");
  return refusal;
}

CallRam::CallRam(size_t spare_bytes) : unit(std::max(kMaxMessageBytes, spare_bytes / 33)) {
  // Large buffers then go back to the system at once. That costs page faults, so it is only for a
  // process with little to spare.
  if (unit < 2 * kMaxMessageBytes) mallopt(M_MMAP_THRESHOLD, 256 << 10);
}

void CallRam::NoteFreed(size_t bytes) {
  if (freed.fetch_add(bytes) + bytes < 2 * unit) return;
  freed = 0;
  malloc_trim(0);
}

GrpcCall::GrpcCall(Registry& registry, grpc::ServerContext& context, GrpcStream& stream,
                   size_t max_parsed_bytes)
    : Call(registry),
      context_(context),
      stream_(stream),
      max_parsed_bytes_(max_parsed_bytes),
      next_poll_(Clock::now() + kPollPause) {}

absl::Status GrpcCall::Serve(const Route& route, Handler handle) {
  const std::unique_ptr<Message> request(route.request_prototype->New());
  const std::unique_ptr<Message> response(route.response_prototype->New());
  SDM_ASSIGN_OR_RETURN(const bool arrived, Receive(*request));
  if (!arrived) return NoRequestError();
  SDM_RETURN_IF_ERROR(handle(*request, *response));
  if (route.method->server_streaming()) return absl::OkStatus();
  if (response->ByteSizeLong() > kUncountedBytes) return Send(*response);
  ByteBuffer reply;
  SDM_RETURN_IF_ERROR(Serialize(*response, reply));
  stream_.WriteLast(reply, grpc::WriteOptions());  // It leaves in one packet with the status.
  return absl::OkStatus();
}

absl::StatusOr<bool> GrpcCall::Receive(Message& request) {
  ByteBuffer bytes;
  if (!stream_.Read(&bytes)) return false;
  SDM_RETURN_IF_ERROR(Parse(bytes, max_parsed_bytes_, request));
  return true;
}

absl::Status GrpcCall::Send(const Message& response) {
  ByteBuffer bytes;
  SDM_RETURN_IF_ERROR(Serialize(response, bytes));
  return Write(stream_, bytes);
}

// Asking gRPC takes microseconds, and loops ask often.
bool GrpcCall::Cancelled() {
  const Clock::time_point now = Clock::now();
  if (cancelled_ || now < next_poll_.load()) return cancelled_;
  const MutexLock lock(poll_mutex_);
  next_poll_ = now + kPollPause;
  if (context_.IsCancelled()) cancelled_ = true;
  return cancelled_;
}

StreamingCall::StreamingCall(Registry& registry, grpc::ServerContext& context, GrpcStream& stream,
                             CallRam& ram)
    : GrpcCall(registry, context, stream, kStreamBytes),
      ram_(ram),
      streaming_(ram.streaming, [this] { Cancel(); }) {}

absl::Status StreamingCall::Serve(const Route& route, Handler handle) {
  SDM_RETURN_IF_ERROR(streaming_.WaitFor(kStreamBytes, cancelled()));
  absl::Status status = GrpcCall::Serve(route, handle);
  ram_.NoteFreed(kStreamBytes);
  return status;
}

absl::StatusOr<bool> StreamingCall::Receive(Message& request) {
  return streaming_.AwaitClient([&] { return GrpcCall::Receive(request); });
}

absl::Status StreamingCall::Send(const Message& response) {
  return streaming_.AwaitClient([&] { return GrpcCall::Send(response); });
}

UnaryCall::UnaryCall(Registry& registry, grpc::ServerContext& context, GrpcStream& stream,
                     CallRam& ram, ByteBuffer& wire, bool kept)
    : GrpcCall(registry, context, stream),
      ram_(ram),
      wire_(wire),
      kept_(kept),
      arriving_(ram.arriving, [this] { Cancel(); }),
      queued_(ram.queued, nullptr),
      working_(ram.working, [this] { Cancel(); }) {}

absl::Status UnaryCall::Serve(const Route& route, Handler handle) {
  if (!wire_.Valid()) {
    SDM_RETURN_IF_ERROR(arriving_.WaitFor(kMaxMessageBytes, cancelled()));
    if (!arriving_.AwaitClient([&] { return stream().Read(&wire_); })) return NoRequestError();
  }
  SDM_RETURN_IF_ERROR(Enqueue(wire_.Length()));
  arriving_.ShrinkTo(0);
  SDM_ASSIGN_OR_RETURN(const size_t parsed_bytes, CheckParsedSize(wire_, *route.request_prototype,
                                                                  ram_.working.capacity() / 2));
  const size_t request_bytes = wire_.Length() + kCopiesOfRequest * parsed_bytes;

  ByteBuffer reply;
  absl::Status status;
  needed_bytes_ = request_bytes;
  do {
    if (ran_short_) SDM_RETURN_IF_ERROR(Enqueue(wire_.Length()));
    if (needed_bytes_ > kUncountedBytes) {
      SDM_RETURN_IF_ERROR(working_.WaitFor(needed_bytes_, cancelled()));
    }
    queued_.ShrinkTo(0);
    needed_bytes_ = request_bytes;
    ran_short_ = false;
    const std::unique_ptr<Message> request(route.request_prototype->New());
    const std::unique_ptr<Message> response(route.response_prototype->New());
    SDM_RETURN_IF_ERROR(Deserialize(wire_, *request));
    status = handle(*request, *response);
    if (status.ok()) status = Serialize(*response, reply);
  } while (ran_short_ && !status.ok());

  wire_.Clear();
  if (needed_bytes_ > kUncountedBytes) ram_.NoteFreed(needed_bytes_);
  SDM_RETURN_IF_ERROR(status);
  working_.ShrinkTo(reply.Length());
  if (kept_ || reply.Length() > kUncountedBytes) {
    return working_.AwaitClient([&] { return Write(stream(), reply); });
  }
  stream().WriteLast(reply, grpc::WriteOptions());  // It leaves in one packet with the status.
  return absl::OkStatus();
}

absl::Status UnaryCall::Enqueue(size_t wire_bytes) {
  if (wire_bytes <= kUncountedBytes || queued_.TryGrowTo(wire_bytes)) return absl::OkStatus();
  ram_.NoteFreed(wire_bytes);
  return PushBack(context(), absl::ResourceExhaustedError(
                                 "the server is busy with large calls; try again soon"));
}

absl::Status UnaryCall::Reserve(size_t bytes) {
  needed_bytes_ += bytes;
  if (needed_bytes_ <= kUncountedBytes || working_.TryGrowTo(needed_bytes_))
    return absl::OkStatus();
  ran_short_ = true;
  return absl::ResourceExhaustedError("the call must wait for RAM");
}

}  // namespace sdm::server
