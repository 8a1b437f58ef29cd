#pragma once

#include <string>

#include "core/base/state_io.h"

// The envelope of snapshots and backups: a header, then checksummed frames, then an empty frame.
// Each checksum is seeded with the one before, so frames cannot be dropped or swapped unnoticed.
namespace sdm::server {

// Of snapshots, backups and logs together. See docs/storage.md.
inline constexpr uint32_t kFormatVersion = 1;

// FAILED_PRECONDITION for a version that this build cannot read.
absl::Status CheckVersion(absl::string_view what, uint64_t found, uint64_t supported);

class FrameWriter final : public ByteSink {
 public:
  explicit FrameWriter(ByteSink& sink);

  absl::Status Append(absl::string_view bytes) override;
  absl::Status Finish();

 private:
  absl::Status Flush();

  ByteSink& sink_;
  std::string buffer_;  // Ends with the frame being filled.
  size_t payload_start_;
  uint64_t checksum_ = 0;
};

// Hands out no byte before its frame's checksum has matched.
class FrameReader final : public ByteSource {
 public:
  explicit FrameReader(ByteSource& source) : source_(source) {}

  absl::Status Read(std::span<char> out) override;
  // Checks that all has been read, and that nothing follows.
  absl::Status Finish();

 private:
  absl::Status ReadHeader();
  absl::Status NextFrame();

  ByteSource& source_;
  std::string frame_;
  size_t consumed_ = 0;
  uint64_t frames_ = 0;
  uint64_t checksum_ = 0;
};

}  // namespace sdm::server
