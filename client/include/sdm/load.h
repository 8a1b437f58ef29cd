#pragma once

#include <cstdint>
#include <string>

#include "absl/status/status.h"

namespace sdm::client {

// One job that is cut into several changes, such as the writing of a large file. The changes' ids
// follow from the load's, so sending the same rows again under the same id skips the changes that
// went in and makes the rest. Not thread-safe.
class Load {
 public:
  // Makes up an id if `id` is empty.
  explicit Load(std::string id = "");
  // Of rows that are cut into changes as they happen to arrive, so that it cannot be resumed.
  static Load Live();

  // The id that resumes it.
  const std::string& id() const { return id_; }
  // The id for another Load that does this one's job. If the id is new, this tells the server so.
  const std::string& sent_id() const { return sent_id_; }
  uint64_t rows_done() const { return rows_done_; }

  std::string NextRequestId();

  // Takes the outcome of a change of `rows` rows. To a failure that may have left the load half
  // done, it adds how far the load got and how to resume it.
  absl::Status Record(const absl::Status& outcome, uint64_t rows);

 private:
  std::string sent_id_;
  std::string id_;
  bool resumable_ = true;
  uint64_t changes_ = 0;
  uint64_t rows_done_ = 0;
};

}  // namespace sdm::client
