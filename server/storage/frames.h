#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "core/base/state_io.h"

// The envelope of snapshots and backups: a header, then checksummed frames, then an empty frame.
// Each checksum is seeded with the one before, so frames cannot be dropped or swapped unnoticed.
namespace sdm::server {

// Of the envelope, the header and the request window. See docs/storage.md.
inline constexpr uint32_t kSnapshotVersion = 2;

// Takes every version from 1 to `newest`. FAILED_PRECONDITION for a later one.
absl::Status CheckVersion(absl::string_view what, uint64_t found, uint64_t newest);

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
  uint64_t checksum_;
};

// Hands out no byte before its frame's checksum has matched.
class FrameReader final : public ByteSource {
 public:
  explicit FrameReader(ByteSource& source) : source_(source) {}

  // Reads the start of the file, if that has not been done.
  absl::StatusOr<uint32_t> Version();
  absl::Status Read(std::span<char> out) override;
  // Checks that all has been read, and that nothing follows.
  absl::Status Finish();

 private:
  absl::Status NextFrame();

  ByteSource& source_;
  uint32_t version_ = 0;
  std::string frame_;
  size_t consumed_ = 0;
  uint64_t frames_ = 0;
  uint64_t checksum_ = 0;
};

}  // namespace sdm::server
