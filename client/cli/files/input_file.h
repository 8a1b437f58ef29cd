#pragma once

#include <iconv.h>
#include <sys/stat.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace sdm::cli {

// A file, a pipe or standard input, read through a buffer. Not thread-safe.
class InputFile {
 public:
  // "-" is standard input.
  static absl::StatusOr<std::unique_ptr<InputFile>> Open(const std::string& path);
  // A file that holds `bytes`.
  static std::unique_ptr<InputFile> FromBytes(std::string name, std::string bytes);

  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;
  ~InputFile();

  // What to call the file in messages.
  const std::string& name() const { return name_; }
  // Whether this is a pipe, a terminal or the like, whose bytes may be slow to come.
  bool is_stream() const { return descriptor_ >= 0 && !start_; }
  // Whether Peek has seen the end of the file.
  bool ended() const { return ended_ && !replaying_; }

  // The unread bytes: `at_least` or more, and fewer only at the end of the file. Valid until the
  // next Peek or Rewind.
  absl::StatusOr<absl::string_view> Peek(size_t at_least = 1);
  // Marks `count` of the peeked bytes as read.
  void Skip(size_t count) { position_ += count; }

  // Whether more than the `known` unread bytes, or the end of the file, arrive within the time.
  bool WaitForMore(size_t known, int milliseconds) const;

  // Turns the bytes from this encoding, as iconv names it, into UTF-8. A byte that it does not have
  // becomes one that UTF-8 does not have. Call it before the first Peek.
  absl::Status DecodeFrom(const std::string& encoding);

  // Makes Rewind work on a pipe too, by copying what is read from it to a nameless temporary file.
  // Call it before the first Peek.
  absl::Status EnableRewind();
  // Goes back to the first byte. With `last`, a pipe is copied no further and cannot rewind again.
  absl::Status Rewind(bool last);

 private:
  InputFile(std::string name, int descriptor);
  absl::Status ReadMore();
  void Decode(absl::string_view bytes, bool at_end);

  std::string name_;
  int descriptor_;                // Owned; -1 if `buffer_` is the whole file.
  std::optional<int64_t> start_;  // Offset of the first byte, in a file that can seek.
  bool ended_ = false;            // `descriptor_` has no more.
  std::string buffer_;
  size_t position_ = 0;

  std::optional<iconv_t> decoder_;  // Owned.
  std::string undecoded_;           // The start of a character.

  int spool_ = -1;  // Owned. Its offset is its end, except while `replaying_`.
  bool replaying_ = false;
  bool recording_ = false;
};

// The plain files that this process has opened to read, which OutputFile refuses to write over
// under any of their names. InputFile::Open notes its own. Thread-safe.
void NoteInput(const std::string& path);
bool IsInput(const struct stat& file);

// A file in TMPDIR that has no name, and so goes when it is closed. The caller owns the descriptor.
absl::StatusOr<int> OpenScratchFile();
absl::Status WriteScratch(int descriptor, absl::string_view bytes);

// INVALID_ARGUMENT, as "NAME, line LINE: PROBLEM".
absl::Status LineError(absl::string_view name, uint64_t line, absl::string_view problem);

// Skips a UTF-8 byte-order mark, and refuses archives, workbooks and UTF-16 with the mend.
absl::Status BeginText(InputFile& file, absl::string_view utf16_mend = "run iconv -f UTF-16");

}  // namespace sdm::cli
