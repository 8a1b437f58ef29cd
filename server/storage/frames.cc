#include "server/storage/frames.h"

#include <algorithm>
#include <cstring>

#include "absl/strings/str_cat.h"
#include "common/status_macros.h"
#include "server/storage/checksum.h"

namespace sdm::server {
namespace {

constexpr absl::string_view kMagic = "SDMSNAP\n";
// Small enough to stay in the cache between its copy and its checksum.
constexpr uint32_t kMaxFrameBytes = 256 << 10;

template <typename T>
absl::StatusOr<T> ReadNumber(ByteSource& source) {
  T value{};
  SDM_RETURN_IF_ERROR(source.Read({reinterpret_cast<char*>(&value), sizeof value}));
  return value;
}

// A version seeds the first checksum, so that one damaged into another is noticed.
uint64_t FirstSeed(uint32_t version) { return version - 1; }

}  // namespace

absl::Status CheckVersion(absl::string_view what, uint64_t found, uint64_t newest) {
  if (found == 0) return absl::DataLossError(absl::StrCat(what, " has no valid version"));
  if (found <= newest) return absl::OkStatus();
  return absl::FailedPreconditionError(absl::StrCat(what, " has format version ", found,
                                                    ", and this server reads up to version ",
                                                    newest, "; use a newer sdm-server"));
}

FrameWriter::FrameWriter(ByteSink& sink)
    : sink_(sink),
      buffer_(absl::StrCat(kMagic, BytesOf(kSnapshotVersion), BytesOf(uint32_t{0}))),
      payload_start_(buffer_.size()),
      checksum_(FirstSeed(kSnapshotVersion)) {}

absl::Status FrameWriter::Append(absl::string_view bytes) {
  while (!bytes.empty()) {
    if (buffer_.size() - payload_start_ == kMaxFrameBytes) SDM_RETURN_IF_ERROR(Flush());
    const size_t taken = std::min(bytes.size(), kMaxFrameBytes - (buffer_.size() - payload_start_));
    buffer_.append(bytes.data(), taken);
    bytes.remove_prefix(taken);
  }
  return absl::OkStatus();
}

absl::Status FrameWriter::Flush() {
  const auto length = static_cast<uint32_t>(buffer_.size() - payload_start_);
  std::memcpy(&buffer_[payload_start_ - sizeof length], &length, sizeof length);
  checksum_ = Checksum({absl::string_view(buffer_).substr(payload_start_)}, checksum_);
  absl::StrAppend(&buffer_, BytesOf(checksum_));
  absl::Status status = sink_.Append(buffer_);
  buffer_.resize(payload_start_ = sizeof length);
  return status;
}

absl::Status FrameWriter::Finish() {
  if (buffer_.size() > payload_start_) SDM_RETURN_IF_ERROR(Flush());
  return Flush();
}

absl::StatusOr<uint32_t> FrameReader::Version() {
  if (version_ != 0) return version_;
  std::string magic(kMagic.size(), '\0');
  SDM_RETURN_IF_ERROR(source_.Read(magic));
  if (magic != kMagic) return absl::DataLossError("this is not an sdm snapshot or backup");
  SDM_ASSIGN_OR_RETURN(const auto version, ReadNumber<uint32_t>(source_));
  SDM_RETURN_IF_ERROR(CheckVersion("the snapshot or backup", version, kSnapshotVersion));
  checksum_ = FirstSeed(version);
  return version_ = version;
}

absl::Status FrameReader::NextFrame() {
  SDM_RETURN_IF_ERROR(Version().status());
  ++frames_;
  const auto damaged = [this] {
    return absl::DataLossError(
        absl::StrCat("frame ", frames_, " of the snapshot or backup is damaged"));
  };
  SDM_ASSIGN_OR_RETURN(const auto length, ReadNumber<uint32_t>(source_));
  if (length > kMaxFrameBytes) return damaged();
  frame_.resize(length);
  consumed_ = 0;
  SDM_RETURN_IF_ERROR(source_.Read(frame_));
  SDM_ASSIGN_OR_RETURN(const auto stored, ReadNumber<uint64_t>(source_));
  checksum_ = Checksum({frame_}, checksum_);
  return checksum_ == stored ? absl::OkStatus() : damaged();
}

absl::Status FrameReader::Read(std::span<char> out) {
  while (!out.empty()) {
    if (consumed_ == frame_.size()) {
      SDM_RETURN_IF_ERROR(NextFrame());
      if (frame_.empty()) return absl::DataLossError("the saved state ends too soon");
    }
    const size_t taken = frame_.copy(out.data(), out.size(), consumed_);
    consumed_ += taken;
    out = out.subspan(taken);
  }
  return absl::OkStatus();
}

absl::Status FrameReader::Finish() {
  if (consumed_ == frame_.size()) SDM_RETURN_IF_ERROR(NextFrame());
  if (!frame_.empty() || ReadNumber<char>(source_).ok()) {
    return absl::DataLossError("the snapshot or backup goes on after its end");
  }
  return absl::OkStatus();
}

}  // namespace sdm::server
