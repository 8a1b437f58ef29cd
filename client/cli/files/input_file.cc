#include "client/cli/files/input_file.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>
#include <set>
#include <utility>

#include "absl/memory/memory.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "common/mutex.h"
#include "common/quoted.h"
#include "common/status_macros.h"

namespace sdm::cli {
namespace {

constexpr size_t kReadBytes = size_t{64} << 10;
constexpr absl::string_view kScratchFailure =
    "cannot keep a copy of the input; set TMPDIR to a folder with room";

Mutex inputs_mutex;
// Paths, since a new file can get a deleted one's inode.
std::set<std::string> inputs ABSL_GUARDED_BY(inputs_mutex);

}  // namespace

absl::StatusOr<int> OpenScratchFile() {
  const char* folder = std::getenv("TMPDIR");
  std::string path =
      absl::StrCat(folder != nullptr && *folder != 0 ? folder : "/tmp", "/sdm-XXXXXX");
  const int descriptor = mkostemp(path.data(), O_CLOEXEC);
  if (descriptor < 0) return absl::ErrnoToStatus(errno, kScratchFailure);
  unlink(path.c_str());
  return descriptor;
}

absl::Status WriteScratch(int descriptor, absl::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = TEMP_FAILURE_RETRY(write(descriptor, bytes.data(), bytes.size()));
    if (written < 0) return absl::ErrnoToStatus(errno, kScratchFailure);
    bytes.remove_prefix(written);
  }
  return absl::OkStatus();
}

void NoteInput(const std::string& path) {
  const MutexLock lock(inputs_mutex);
  inputs.insert(path);
}

bool IsInput(const struct stat& file) {
  const MutexLock lock(inputs_mutex);
  return S_ISREG(file.st_mode) && std::ranges::any_of(inputs, [&](const std::string& path) {
           struct stat input {};
           const int failed =
               path == "-" ? fstat(STDIN_FILENO, &input) : stat(path.c_str(), &input);
           return failed == 0 && input.st_dev == file.st_dev && input.st_ino == file.st_ino;
         });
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
  NoteInput(path);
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
  if (decoder_) iconv_close(*decoder_);
}

absl::Status InputFile::DecodeFrom(const std::string& encoding) {
  iconv_t decoder = iconv_open("UTF-8", encoding.c_str());
  if (reinterpret_cast<intptr_t>(decoder) == -1) {
    return absl::InvalidArgumentError(
        absl::StrCat("there is no encoding ", QuotedCell(encoding), "; `iconv -l` lists them"));
  }
  decoder_ = decoder;
  if (descriptor_ < 0) Decode(std::exchange(buffer_, {}), /*at_end=*/true);
  return absl::OkStatus();
}

void InputFile::Decode(absl::string_view bytes, bool at_end) {
  undecoded_.append(bytes.data(), bytes.size());
  char* from = undecoded_.data();
  size_t left = undecoded_.size();
  while (left > 0) {
    std::array<char, kReadBytes> decoded;
    char* to = decoded.data();
    size_t room = decoded.size();
    const int error =
        std::cmp_equal(iconv(*decoder_, &from, &left, &to, &room), SIZE_MAX) ? errno : 0;
    buffer_.append(decoded.data(), to);
    if (error == EINVAL && !at_end) break;
    if (error == 0 || error == E2BIG) continue;
    buffer_.push_back('\xff');
    ++from;
    --left;
  }
  undecoded_.erase(0, undecoded_.size() - left);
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
  if (decoder_) {
    Decode(fresh, fresh.empty() && (!replaying_ || ended_));
  } else {
    buffer_.append(fresh.data(), fresh.size());
  }
  if (replaying_) {
    replaying_ = !fresh.empty();
    return absl::OkStatus();
  }
  ended_ = fresh.empty();
  return recording_ ? WriteScratch(spool_, fresh) : absl::OkStatus();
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
  SDM_ASSIGN_OR_RETURN(spool_, OpenScratchFile());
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
  undecoded_.clear();
  if (decoder_) iconv(*decoder_, nullptr, nullptr, nullptr, nullptr);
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

absl::Status BeginText(InputFile& file, absl::string_view utf16_mend) {
  constexpr absl::string_view kByteOrderMark = "\xef\xbb\xbf";
  const std::string utf16 = absl::StrCat("is UTF-16 text; save it as UTF-8, or ", utf16_mend);
  const std::array<std::pair<absl::string_view, absl::string_view>, 5> other_formats = {{
      {"\xff\xfe", utf16},
      {"\xfe\xff", utf16},
      {"\x1f\x8b", "is compressed; pipe it through zcat and give - as the file"},
      {"PK\3\4",
       "is a zip archive, as .npz and .xlsx files are; save one array as .npy, or one "
       "sheet as CSV"},
      {"\xd0\xcf\x11\xe0", "is an Excel workbook; save one sheet as CSV"},
  }};
  SDM_ASSIGN_OR_RETURN(const absl::string_view start, file.Peek(4));
  for (const auto& [signature, advice] : other_formats) {
    if (absl::StartsWith(start, signature)) {
      return absl::InvalidArgumentError(absl::StrCat(file.name(), " ", advice));
    }
  }
  if (absl::StartsWith(start, kByteOrderMark)) file.Skip(kByteOrderMark.size());
  return absl::OkStatus();
}

}  // namespace sdm::cli
