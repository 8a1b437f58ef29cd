#include "client/cli/files/output_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <random>
#include <system_error>

#include "absl/memory/memory.h"
#include "absl/strings/str_cat.h"
#include "client/cli/files/input_file.h"
#include "common/status_macros.h"

namespace sdm::cli {
namespace {

constexpr char kOwnFiles[] = "/proc/self/fd/";

bool IsStandardOutput(const struct stat& file) {
  struct stat output {};
  return fstat(STDOUT_FILENO, &output) == 0 && output.st_dev == file.st_dev &&
         output.st_ino == file.st_ino;
}

absl::Status RefuseInput(const std::string& path) {
  struct stat file {};
  const bool exists = (path == "-" ? fstat(STDOUT_FILENO, &file) : stat(path.c_str(), &file)) == 0;
  if (!exists || !IsInput(file)) return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat(path == "-" ? "standard output" : path,
                   " is also an input of this command; write to another file"));
}

}  // namespace

absl::StatusOr<std::unique_ptr<OutputFile>> OutputFile::Create(const std::string& path,
                                                               Readers readers) {
  if (path.empty()) return absl::InvalidArgumentError("the output file's name is empty");
  SDM_RETURN_IF_ERROR(RefuseInput(path));
  auto file = absl::WrapUnique(new OutputFile(path == "-" ? "standard output" : path));
  struct stat older {};
  const bool exists = stat(path.c_str(), &older) == 0;
  if (path == "-" || (exists && IsStandardOutput(older))) {
    file->stream_ = stdout;
  } else if (exists && !S_ISREG(older.st_mode)) {
    file->stream_ = std::fopen(path.c_str(), "we");
    SDM_RETURN_IF_ERROR(file->Check(file->stream_ != nullptr));
  } else {
    // A rename would get past the older file's write protection.
    if (exists) SDM_RETURN_IF_ERROR(file->Check(access(path.c_str(), W_OK) == 0));
    const bool is_private = readers == Readers::kOwnerOnly;
    SDM_RETURN_IF_ERROR(file->OpenTemporary(is_private ? 0600 : 0666));
    // Some file systems have no modes, which is no reason to fail.
    if (exists && !is_private) fchmod(fileno(file->stream_), older.st_mode & 0777);
  }
  return file;
}

absl::Status OutputFile::OpenTemporary(mode_t mode) {
  // Replace the file that a symbolic link leads to, not the link.
  std::error_code error;
  std::filesystem::path target = std::filesystem::canonical(name_, error);
  if (error) target = name_;
  target_ = target;
  const std::string temporary =
      target.replace_filename(absl::StrCat(".sdm-", absl::Hex(std::random_device()()), ".part"));
  // A nameless file leaves nothing behind if we are killed, but not every file system has them.
  const std::string folder = target.replace_filename(".");
  int descriptor = access(kOwnFiles, F_OK) == 0
                       ? open(folder.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, mode)
                       : -1;
  if (descriptor >= 0) {
    nameless_ = absl::StrCat(kOwnFiles, descriptor);
  } else {
    descriptor = open(temporary.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, mode);
  }
  SDM_RETURN_IF_ERROR(Check(descriptor >= 0));
  temporary_ = temporary;
  stream_ = fdopen(descriptor, "w");
  return Check(stream_ != nullptr);
}

bool OutputFile::is_terminal() const { return isatty(fileno(stream_)) != 0; }

OutputFile::~OutputFile() {
  if (stream_ != nullptr && stream_ != stdout) std::fclose(stream_);
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

absl::Status OutputFile::Write(absl::string_view bytes) {
  if (!status_.ok() || bytes.empty()) return status_;
  return Check(std::fwrite(bytes.data(), 1, bytes.size(), stream_) == bytes.size());
}

absl::Status OutputFile::Flush() {
  return status_.ok() ? Check(std::fflush(stream_) == 0) : status_;
}

absl::Status OutputFile::Commit() {
  SDM_RETURN_IF_ERROR(Flush());
  if (temporary_.empty()) return absl::OkStatus();
  SDM_RETURN_IF_ERROR(RefuseInput(name_));  // It may have been opened since Create.
  SDM_RETURN_IF_ERROR(Check(fsync(fileno(stream_)) == 0));
  if (!nameless_.empty()) {
    SDM_RETURN_IF_ERROR(Check(
        linkat(AT_FDCWD, nameless_.c_str(), AT_FDCWD, temporary_.c_str(), AT_SYMLINK_FOLLOW) == 0));
  }
  SDM_RETURN_IF_ERROR(Check(std::rename(temporary_.c_str(), target_.c_str()) == 0));
  temporary_.clear();
  return absl::OkStatus();
}

absl::Status OutputFile::Check(bool succeeded) {
  const int error = errno;
  if (!succeeded) status_ = absl::ErrnoToStatus(error, absl::StrCat("cannot write ", name_));
  return status_;
}

}  // namespace sdm::cli
