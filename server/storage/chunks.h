#pragma once

#include <functional>
#include <memory>
#include <string>

#include "absl/time/time.h"
#include "server/storage/file.h"

// Snapshots on their way to or from a client or another server.
namespace sdm::server {

inline constexpr size_t kChunkBytes = 1 << 20;

// Each call gives the next chunk, and an empty one at the end. Not thread-safe.
using Chunks = std::function<absl::StatusOr<std::string>()>;

Chunks ChunksOf(std::shared_ptr<File> file);

// Runs `write` on a thread of its own, one chunk ahead of the reader. While a chunk waits, `check`
// is told for how long it has, and can end the write with an error. So does the result's
// destruction. Both functions are destroyed as soon as the write ends.
Chunks ChunksWrittenBy(std::function<absl::Status(ByteSink&)> write,
                       std::function<absl::Status(absl::Duration)> check = nullptr);

absl::Status ForEachChunk(const Chunks& chunks, absl::FunctionRef<absl::Status(std::string)> take);

// Lets `look` read the first bytes, which `chunks` will then give again.
absl::Status Peek(Chunks& chunks, absl::FunctionRef<absl::Status(ByteSource&)> look);

class ChunkSource final : public ByteSource {
 public:
  explicit ChunkSource(Chunks next) : next_(std::move(next)) {}

  absl::Status Read(std::span<char> out) override;

 private:
  Chunks next_;
  std::string chunk_;
  size_t consumed_ = 0;
};

}  // namespace sdm::server
