#pragma once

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

  // Makes Rewind work on a pipe too, by copying what is read from it to a nameless temporary file.
  // Call it before the first Peek.
  absl::Status EnableRewind();
  // Goes back to the first byte. With `last`, a pipe is copied no further and cannot rewind again.
  absl::Status Rewind(bool last);

 private:
  InputFile(std::string name, int descriptor);
  absl::Status ReadMore();

  std::string name_;
  int descriptor_;                // Owned; -1 if `buffer_` is the whole file.
  std::optional<int64_t> start_;  // Offset of the first byte, in a file that can seek.
  bool ended_ = false;            // `descriptor_` has no more.
  std::string buffer_;
  size_t position_ = 0;

  int spool_ = -1;  // Owned. Its offset is its end, except while `replaying_`.
  bool replaying_ = false;
  bool recording_ = false;
};

// The plain files that this process has opened to read, which OutputFile refuses to write over
// under any of their names. InputFile::Open notes its own. Thread-safe.
void NoteInput(const struct stat& file);
bool IsInput(const struct stat& file);

// INVALID_ARGUMENT, as "NAME, line LINE: PROBLEM".
absl::Status LineError(absl::string_view name, uint64_t line, absl::string_view problem);

// A piece of a file for a message: in quotes, shortened, and harmless to a terminal.
std::string Quoted(absl::string_view text);

// Skips a UTF-8 byte-order mark, and refuses archives, workbooks and UTF-16 with the mend.
absl::Status BeginText(InputFile& file);

}  // namespace sdm::cli
