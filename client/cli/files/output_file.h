#pragma once

#include <sys/types.h>

#include <cstdio>
#include <memory>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace sdm::cli {

// A file that appears whole or not at all: the bytes go to a temporary file beside it until
// Commit. Standard output, pipes and devices are written in place. A file that this process
// reads is refused. Not thread-safe.
class OutputFile {
 public:
  enum class Readers { kAsBefore, kOwnerOnly };

  // "-" is standard output.
  static absl::StatusOr<std::unique_ptr<OutputFile>> Create(const std::string& path,
                                                            Readers readers = Readers::kAsBefore);

  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  // Without a successful Commit, removes the temporary file and leaves an older file as it was.
  ~OutputFile();

  bool is_terminal() const;

  // Buffered. After an error every call returns that error.
  absl::Status Write(absl::string_view bytes);
  // Hands the buffered bytes on, for a reader at the other end of a pipe.
  absl::Status Flush();
  // Syncs the file to disk and gives it its name. Call it once, last.
  absl::Status Commit();

 private:
  explicit OutputFile(std::string name) : name_(std::move(name)) {}
  absl::Status OpenTemporary(mode_t mode);
  // Turns errno into the lasting status unless `succeeded`.
  absl::Status Check(bool succeeded);

  std::string name_;
  std::string target_;
  std::string temporary_;  // Empty when writing in place.
  std::string nameless_;   // The way to a temporary file that does not have its name yet.
  std::FILE* stream_ = nullptr;
  absl::Status status_;
};

}  // namespace sdm::cli
