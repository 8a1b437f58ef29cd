#include "sdm/load.h"

#include "absl/strings/str_cat.h"
#include "common/load_id.h"

namespace sdm::client {

Load::Load(std::string id)
    : sent_id_(id.empty() ? NewLoadId() : std::move(id)), id_(AsRepeat(sent_id_)) {}

Load Load::Live() {
  Load load;
  load.resumable_ = false;
  return load;
}

std::string Load::NextRequestId() { return absl::StrCat(sent_id_, "/", changes_++); }

absl::Status Load::Record(const absl::Status& outcome, uint64_t rows) {
  if (outcome.ok()) {
    rows_done_ += rows;
    return outcome;
  }
  const bool in_doubt = absl::IsUnavailable(outcome) || absl::IsDeadlineExceeded(outcome) ||
                        absl::IsCancelled(outcome) || absl::IsInternal(outcome) ||
                        absl::IsUnknown(outcome);
  if (rows_done_ == 0 && !in_doubt) return outcome;
  std::string message = absl::StrCat(outcome.message(), "\n", rows_done_, " rows went in");
  if (in_doubt) absl::StrAppend(&message, ", and the next ", rows, " may have");
  if (resumable_) {
    absl::StrAppend(&message,
                    ". None will count twice if you send all the same rows again with\n"
                    "--request-id ",
                    id_);
  }
  return {outcome.code(), message};
}

}  // namespace sdm::client
