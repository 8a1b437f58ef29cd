#pragma once

#include <functional>
#include <string>

#include "common/status_macros.h"
#include "server/storage/file.h"

// Snapshots on their way to or from a client or another server.
namespace sdm::server {

inline constexpr size_t kChunkBytes = 1 << 20;

// Bytes that arrive in chunks.
class ChunkSource final : public ByteSource {
 public:
  // `next` gives the next chunk, and an empty one at the end.
  explicit ChunkSource(std::function<absl::StatusOr<std::string>()> next)
      : next_(std::move(next)) {}

  absl::Status Read(std::span<char> out) override {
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

 private:
  std::function<absl::StatusOr<std::string>()> next_;
  std::string chunk_;
  size_t consumed_ = 0;
};

// Reads a file from its start, in chunks.
class FileChunks {
 public:
  explicit FileChunks(std::unique_ptr<File> file) : file_(std::move(file)) {}

  // Empty at the end.
  absl::StatusOr<std::string> Next() {
    SDM_ASSIGN_OR_RETURN(const uint64_t size, file_->Size());
    std::string chunk(std::min<uint64_t>(size - read_, kChunkBytes), '\0');
    SDM_RETURN_IF_ERROR(file_->Read(chunk));
    read_ += chunk.size();
    return chunk;
  }

  absl::Status ForEach(absl::FunctionRef<absl::Status(std::string)> take) {
    while (true) {
      SDM_ASSIGN_OR_RETURN(std::string chunk, Next());
      if (chunk.empty()) return absl::OkStatus();
      SDM_RETURN_IF_ERROR(take(std::move(chunk)));
    }
  }

 private:
  std::unique_ptr<File> file_;
  uint64_t read_ = 0;
};

}  // namespace sdm::server
