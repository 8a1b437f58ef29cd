#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "core/base/state_io.h"

namespace sdm::server {

// An open file, read or written from its start. A lack of space or of descriptors is
// RESOURCE_EXHAUSTED, a file that is missing or too short is DATA_LOSS, and any other failure is
// INTERNAL. Not thread-safe.
class File final : public ByteSink, public ByteSource {
 public:
  // `flags` are those of open(2). A new file is private to its owner.
  static absl::StatusOr<std::unique_ptr<File>> Open(const std::filesystem::path& path, int flags);
  File(const File&) = delete;
  ~File() override;

  // Goes at the disk's pace, which keeps its queue short: the logs' syncs wait behind that.
  absl::Status Append(absl::string_view bytes) override;
  // Goes at the pace of the page cache, and leaves the waiting to the next Append.
  absl::Status AppendWithoutWaiting(absl::string_view bytes);
  absl::Status Read(std::span<char> out) override;
  // Replaces the file's first bytes.
  absl::Status Overwrite(absl::string_view bytes);
  absl::Status Sync();
  absl::StatusOr<uint64_t> Size() const;
  // Takes a lock that lasts while the file is open. False if another process holds it.
  absl::StatusOr<bool> TryLock();

 private:
  File(std::filesystem::path path, int descriptor)
      : path_(std::move(path)), descriptor_(descriptor) {}

  absl::Status WriteAt(uint64_t offset, absl::string_view bytes);

  const std::filesystem::path path_;
  const int descriptor_;
  uint64_t appended_ = 0;
  uint64_t written_back_ = 0;
};

// Makes the folder's list of names survive a power loss.
absl::Status SyncFolder(const std::filesystem::path& folder);

// Creates a private folder, if it is missing, so that it survives a power loss.
absl::Status CreateFolder(const std::filesystem::path& folder);

absl::Status RenameDurably(const std::filesystem::path& from, const std::filesystem::path& to);

// After a crash at any moment, `path` holds either its old content or all that `write` gave it.
absl::Status ReplaceFile(const std::filesystem::path& path,
                         absl::FunctionRef<absl::Status(File&)> write);

// Where ReplaceFile writes first, and may leave a file in a crash.
std::filesystem::path TemporaryPath(const std::filesystem::path& path);

// Removes a file or a whole folder, if it is there. A failure costs only space, so it is logged.
void Discard(const std::filesystem::path& path);

// For small files of settings.
absl::StatusOr<std::string> ReadTextFile(const std::filesystem::path& path);

absl::Status FileError(absl::string_view action, const std::filesystem::path& path, int error);

}  // namespace sdm::server
