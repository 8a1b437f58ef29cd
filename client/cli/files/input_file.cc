#include "client/cli/files/input_file.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdlib>
#include <mutex>
#include <set>
#include <utility>

#include "absl/memory/memory.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "common/status_macros.h"

namespace sdm::cli {
namespace {

constexpr size_t kReadBytes = size_t{64} << 10;
constexpr absl::string_view kSpoolFailure =
    "cannot keep a copy of the piped input; set TMPDIR to a folder with room, or name a file";

absl::Status WriteAll(int descriptor, absl::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = TEMP_FAILURE_RETRY(write(descriptor, bytes.data(), bytes.size()));
    if (written < 0) return absl::ErrnoToStatus(errno, kSpoolFailure);
    bytes.remove_prefix(written);
  }
  return absl::OkStatus();
}

std::mutex inputs_mutex;
std::set<std::pair<dev_t, ino_t>> inputs;  // Guarded by inputs_mutex.

}  // namespace

void NoteInput(const struct stat& file) {
  const std::lock_guard lock(inputs_mutex);
  if (S_ISREG(file.st_mode)) inputs.emplace(file.st_dev, file.st_ino);
}

bool IsInput(const struct stat& file) {
  const std::lock_guard lock(inputs_mutex);
  return inputs.contains({file.st_dev, file.st_ino});
}

absl::StatusOr<std::unique_ptr<InputFile>> InputFile::Open(const std::string& path) {
  const bool is_stdin = path == "-";
  const std::string name = is_stdin ? "standard input" : path;
  const int descriptor =
      is_stdin ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return absl::ErrnoToStatus(errno, absl::StrCat("cannot open ", name));
  auto file = absl::WrapUnique(new InputFile(name, descriptor));

  struct stat info {};
  if (fstat(descriptor, &info) != 0) {
    return absl::ErrnoToStatus(errno, absl::StrCat("cannot open ", name));
  }
  if (S_ISDIR(info.st_mode)) {
    return absl::InvalidArgumentError(absl::StrCat(name, " is a folder; name a file in it"));
  }
  NoteInput(info);
  if (S_ISREG(info.st_mode)) file->start_ = lseek(descriptor, 0, SEEK_CUR);
  return file;
}

std::unique_ptr<InputFile> InputFile::FromBytes(std::string name, std::string bytes) {
  auto file = absl::WrapUnique(new InputFile(std::move(name), -1));
  file->buffer_ = std::move(bytes);
  file->ended_ = true;
  return file;
}

InputFile::InputFile(std::string name, int descriptor)
    : name_(std::move(name)), descriptor_(descriptor) {}

InputFile::~InputFile() {
  if (descriptor_ >= 0) close(descriptor_);
  if (spool_ >= 0) close(spool_);
}

absl::StatusOr<absl::string_view> InputFile::Peek(size_t at_least) {
  while (buffer_.size() - position_ < at_least && !ended()) {
    SDM_RETURN_IF_ERROR(ReadMore());
  }
  return absl::string_view(buffer_).substr(position_);
}

absl::Status InputFile::ReadMore() {
  std::array<char, kReadBytes> bytes;
  const ssize_t count =
      TEMP_FAILURE_RETRY(read(replaying_ ? spool_ : descriptor_, bytes.data(), bytes.size()));
  if (count < 0) return absl::ErrnoToStatus(errno, absl::StrCat("cannot read ", name_));
  const absl::string_view fresh(bytes.data(), count);
  buffer_.erase(0, std::exchange(position_, 0));
  buffer_.append(fresh.data(), fresh.size());
  if (replaying_) {
    replaying_ = !fresh.empty();
    return absl::OkStatus();
  }
  ended_ = fresh.empty();
  return recording_ ? WriteAll(spool_, fresh) : absl::OkStatus();
}

bool InputFile::WaitForMore(size_t known, int milliseconds) const {
  if (ended_ || start_ || buffer_.size() - position_ > known) return true;
  struct stat spooled {};
  if (replaying_ && fstat(spool_, &spooled) == 0 && lseek(spool_, 0, SEEK_CUR) < spooled.st_size) {
    return true;
  }
  pollfd request{.fd = descriptor_, .events = POLLIN};
  return poll(&request, 1, milliseconds) != 0;
}

absl::Status InputFile::EnableRewind() {
  if (!is_stream()) return absl::OkStatus();
  const char* folder = std::getenv("TMPDIR");
  std::string path =
      absl::StrCat(folder != nullptr && *folder != 0 ? folder : "/tmp", "/sdm-XXXXXX");
  spool_ = mkostemp(path.data(), O_CLOEXEC);
  if (spool_ < 0) return absl::ErrnoToStatus(errno, kSpoolFailure);
  unlink(path.c_str());
  recording_ = true;
  return absl::OkStatus();
}

absl::Status InputFile::Rewind(bool last) {
  position_ = 0;
  if (descriptor_ < 0) return absl::OkStatus();
  if (!start_ && !recording_) {
    return absl::FailedPreconditionError(absl::StrCat(name_, " can be read only once"));
  }
  if (lseek(start_ ? descriptor_ : spool_, start_.value_or(0), SEEK_SET) < 0) {
    return absl::ErrnoToStatus(errno, absl::StrCat("cannot read ", name_, " again"));
  }
  buffer_.clear();
  if (start_) {
    ended_ = false;
  } else {
    replaying_ = true;
    recording_ = !last;
  }
  return absl::OkStatus();
}

absl::Status LineError(absl::string_view name, uint64_t line, absl::string_view problem) {
  return absl::InvalidArgumentError(absl::StrCat(name, ", line ", line, ": ", problem));
}

std::string Quoted(absl::string_view text) {
  size_t length = 40;
  const auto continues_a_character = [](char byte) { return (byte & 0xc0) == 0x80; };
  while (length > 36 && length < text.size() && continues_a_character(text[length])) --length;
  return absl::StrCat("\"", absl::Utf8SafeCEscape(text.substr(0, length)),
                      text.size() > length ? "...\"" : "\"");
}

absl::Status BeginText(InputFile& file) {
  constexpr absl::string_view kByteOrderMark = "\xef\xbb\xbf";
  constexpr absl::string_view kUtf16 = "is UTF-16 text; save it as UTF-8, or run iconv -f UTF-16";
  constexpr std::array<std::pair<absl::string_view, absl::string_view>, 5> kOtherFormats = {{
      {"\xff\xfe", kUtf16},
      {"\xfe\xff", kUtf16},
      {"\x1f\x8b", "is compressed; pipe it through zcat and give - as the file"},
      {"PK\3\4",
       "is a zip archive, as .npz and .xlsx files are; save one array as .npy, or one "
       "sheet as CSV"},
      {"\xd0\xcf\x11\xe0", "is an Excel workbook; save one sheet as CSV"},
  }};
  SDM_ASSIGN_OR_RETURN(const absl::string_view start, file.Peek(4));
  for (const auto& [signature, advice] : kOtherFormats) {
    if (absl::StartsWith(start, signature)) {
      return absl::InvalidArgumentError(absl::StrCat(file.name(), " ", advice));
    }
  }
  if (absl::StartsWith(start, kByteOrderMark)) file.Skip(kByteOrderMark.size());
  return absl::OkStatus();
}

}  // namespace sdm::cli
