#include "server/storage/chunks.h"

#include <algorithm>
#include <deque>
#include <optional>
#include <thread>

#include "common/mutex.h"
#include "common/status_macros.h"

namespace sdm::server {
namespace {

class Pipe final : public ByteSink {
 public:
  Pipe(std::function<absl::Status(ByteSink&)> write,
       std::function<absl::Status(absl::Duration)> check)
      : check_(std::move(check)), writer_([this, write = std::move(write)]() mutable {
          absl::Status status = std::exchange(write, nullptr)(*this);
          check_ = nullptr;
          const MutexLock lock(mutex_);
          end_ = std::move(status);
          changed_.NotifyAll();
        }) {}

  ~Pipe() override {
    const MutexLock lock(mutex_);
    abandoned_ = true;
    changed_.NotifyAll();
  }

  absl::Status Append(absl::string_view bytes) override {
    constexpr absl::Duration kCheckInterval = absl::Milliseconds(100);
    const MutexLock lock(mutex_);
    for (absl::Duration waited; !chunk_.empty() && !abandoned_;) {
      if (!changed_.WaitFor(mutex_, absl::ToChronoMilliseconds(kCheckInterval)) && check_)
        SDM_RETURN_IF_ERROR(check_(waited += kCheckInterval));
    }
    if (abandoned_) return absl::CancelledError("the reader has gone");
    chunk_.assign(bytes.data(), bytes.size());
    changed_.NotifyAll();
    return absl::OkStatus();
  }

  absl::StatusOr<std::string> Next() {
    const MutexLock lock(mutex_);
    while (chunk_.empty() && !end_) changed_.Wait(mutex_);
    if (end_) SDM_RETURN_IF_ERROR(*end_);
    changed_.NotifyAll();
    return std::exchange(chunk_, "");
  }

 private:
  Mutex mutex_;
  CondVar changed_;
  std::string chunk_ ABSL_GUARDED_BY(mutex_);
  std::optional<absl::Status> end_ ABSL_GUARDED_BY(mutex_);
  bool abandoned_ ABSL_GUARDED_BY(mutex_) = false;
  std::function<absl::Status(absl::Duration)> check_;  // The writer's own.
  std::jthread writer_;
};

}  // namespace

Chunks ChunksOf(std::shared_ptr<File> file) {
  return [file = std::move(file), read = uint64_t{0}]() mutable -> absl::StatusOr<std::string> {
    SDM_ASSIGN_OR_RETURN(const uint64_t size, file->Size());
    std::string chunk(std::min<uint64_t>(size - read, kChunkBytes), '\0');
    SDM_RETURN_IF_ERROR(file->Read(chunk));
    read += chunk.size();
    return chunk;
  };
}

Chunks ChunksWrittenBy(std::function<absl::Status(ByteSink&)> write,
                       std::function<absl::Status(absl::Duration)> check) {
  return std::bind_front(&Pipe::Next, std::make_shared<Pipe>(std::move(write), std::move(check)));
}

absl::Status ForEachChunk(const Chunks& chunks, absl::FunctionRef<absl::Status(std::string)> take) {
  while (true) {
    SDM_ASSIGN_OR_RETURN(std::string chunk, chunks());
    if (chunk.empty()) return absl::OkStatus();
    SDM_RETURN_IF_ERROR(take(std::move(chunk)));
  }
}

absl::Status Peek(Chunks& chunks, absl::FunctionRef<absl::Status(ByteSource&)> look) {
  std::deque<std::string> seen;
  ChunkSource source([&]() -> absl::StatusOr<std::string> {
    SDM_ASSIGN_OR_RETURN(std::string chunk, chunks());
    return seen.emplace_back(std::move(chunk));
  });
  SDM_RETURN_IF_ERROR(look(source));
  chunks = [seen = std::move(seen),
            rest = std::move(chunks)]() mutable -> absl::StatusOr<std::string> {
    if (seen.empty()) return rest();
    std::string chunk = std::move(seen.front());
    seen.pop_front();
    return chunk;
  };
  return absl::OkStatus();
}

absl::Status ChunkSource::Read(std::span<char> out) {
  while (!out.empty()) {
    if (consumed_ == chunk_.size()) {
      SDM_ASSIGN_OR_RETURN(chunk_, next_());
      consumed_ = 0;
      if (chunk_.empty()) return absl::DataLossError("the backup ends too soon");
    }
    const size_t taken = chunk_.copy(out.data(), out.size(), consumed_);
    consumed_ += taken;
    out = out.subspan(taken);
  }
  return absl::OkStatus();
}

}  // namespace sdm::server
