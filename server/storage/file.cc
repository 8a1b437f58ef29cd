#include "server/storage/file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <sstream>

#include "absl/cleanup/cleanup.h"
#include "absl/memory/memory.h"
#include "absl/strings/str_cat.h"
#include "common/status_macros.h"
#include "server/process/logging.h"

namespace sdm::server {

namespace fs = std::filesystem;

absl::Status FileError(absl::string_view action, const fs::path& path, int error) {
  const bool ran_out = error == ENOSPC || error == EDQUOT || error == EMFILE || error == ENFILE;
  const absl::StatusCode code = ran_out           ? absl::StatusCode::kResourceExhausted
                                : error == ENOENT ? absl::StatusCode::kDataLoss
                                                  : absl::StatusCode::kInternal;
  return {code, absl::StrCat("cannot ", action, " ", path.string(), ": ",
                             std::generic_category().message(error))};
}

absl::StatusOr<std::unique_ptr<File>> File::Open(const fs::path& path, int flags) {
  const int descriptor = open(path.c_str(), flags | O_CLOEXEC, 0600);
  if (descriptor < 0) return FileError("open", path, errno);
  return absl::WrapUnique(new File(path, descriptor));
}

File::~File() { close(descriptor_); }

absl::Status File::WriteAt(uint64_t offset, absl::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = TEMP_FAILURE_RETRY(
        pwrite(descriptor_, bytes.data(), bytes.size(), static_cast<off_t>(offset)));
    if (written < 0) return FileError("write", path_, errno);
    bytes.remove_prefix(written);
    offset += written;
  }
  return absl::OkStatus();
}

absl::Status File::AppendWithoutWaiting(absl::string_view bytes) {
  SDM_RETURN_IF_ERROR(WriteAt(appended_, bytes));
  appended_ += bytes.size();
  return absl::OkStatus();
}

absl::Status File::Append(absl::string_view bytes) {
  constexpr uint64_t kWriteBackBytes = 2 << 20;
  SDM_RETURN_IF_ERROR(AppendWithoutWaiting(bytes));
  while (appended_ - written_back_ >= kWriteBackBytes) {
    // Waits for the last step, and starts the next.
    const uint64_t from = written_back_ - std::min(written_back_, kWriteBackBytes);
    written_back_ += kWriteBackBytes;
    const int result = sync_file_range(descriptor_, static_cast<off_t>(from),
                                       static_cast<off_t>(written_back_ - from),
                                       SYNC_FILE_RANGE_WAIT_BEFORE | SYNC_FILE_RANGE_WRITE);
    // An error that this wait has seen is not reported again by the final sync.
    if (result != 0 && errno != ENOSYS) return FileError("write", path_, errno);
  }
  return absl::OkStatus();
}

absl::Status File::Overwrite(absl::string_view bytes) { return WriteAt(0, bytes); }

absl::Status File::Read(std::span<char> out) {
  while (!out.empty()) {
    const ssize_t got = TEMP_FAILURE_RETRY(read(descriptor_, out.data(), out.size()));
    if (got < 0) return FileError("read", path_, errno);
    if (got == 0) return absl::DataLossError(absl::StrCat(path_.string(), " ends too soon"));
    out = out.subspan(got);
  }
  return absl::OkStatus();
}

absl::Status File::Sync() {
  return fsync(descriptor_) == 0 ? absl::OkStatus() : FileError("sync", path_, errno);
}

absl::StatusOr<uint64_t> File::Size() const {
  struct stat facts {};
  if (fstat(descriptor_, &facts) != 0) return FileError("measure", path_, errno);
  return facts.st_size;
}

absl::StatusOr<bool> File::TryLock() {
  if (flock(descriptor_, LOCK_EX | LOCK_NB) == 0) return true;
  if (errno == EWOULDBLOCK) return false;
  return FileError("lock", path_, errno);
}

absl::Status SyncFolder(const fs::path& folder) {
  SDM_ASSIGN_OR_RETURN(const auto file, File::Open(folder, O_RDONLY | O_DIRECTORY));
  return file->Sync();
}

absl::Status CreateFolder(const fs::path& folder) {
  std::error_code ignored;
  if (fs::is_directory(folder, ignored)) return absl::OkStatus();
  SDM_RETURN_IF_ERROR(CreateFolder(folder.parent_path()));
  if (mkdir(folder.c_str(), 0700) != 0) return FileError("create", folder, errno);
  return SyncFolder(folder.parent_path());
}

absl::Status RenameDurably(const fs::path& from, const fs::path& to) {
  if (rename(from.c_str(), to.c_str()) != 0) return FileError("rename", from, errno);
  return SyncFolder(to.parent_path());
}

fs::path TemporaryPath(const fs::path& path) { return fs::path(path) += ".tmp"; }

absl::Status ReplaceFile(const fs::path& path, absl::FunctionRef<absl::Status(File&)> write) {
  const fs::path temporary = TemporaryPath(path);
  SDM_ASSIGN_OR_RETURN(const auto file, File::Open(temporary, O_WRONLY | O_CREAT | O_TRUNC));
  const absl::Cleanup discard = [&] { Discard(temporary); };
  SDM_RETURN_IF_ERROR(write(*file));
  SDM_RETURN_IF_ERROR(file->Sync());
  return RenameDurably(temporary, path);
}

void Discard(const fs::path& path) {
  std::error_code error;
  fs::remove_all(path, error);
  if (error) LogWarning(FileError("remove", path, error.value()).message());
}

absl::StatusOr<std::string> ReadTextFile(const fs::path& path) {
  const std::ifstream file(path);
  if (!file) return FileError("read", path, errno);
  std::ostringstream text;
  text << file.rdbuf();
  return text.str();
}

}  // namespace sdm::server
