#include "sdm/load.h"

#include "absl/strings/str_cat.h"
#include "common/random_id.h"

namespace sdm::client {

Load::Load(std::string id) : id_(id.empty() ? RandomId() : std::move(id)) {}

std::string Load::NextRequestId() { return absl::StrCat(id_, "/", changes_++); }

absl::Status Load::Record(const absl::Status& outcome, uint64_t rows) {
  if (outcome.ok()) {
    rows_done_ += rows;
    return outcome;
  }
  const bool in_doubt = absl::IsUnavailable(outcome) || absl::IsDeadlineExceeded(outcome) ||
                        absl::IsCancelled(outcome) || absl::IsInternal(outcome) ||
                        absl::IsUnknown(outcome);
  if (rows_done_ == 0 && !in_doubt) return outcome;
  return {outcome.code(),
          absl::StrCat(outcome.message(), "\n", rows_done_, " rows went in",
                       in_doubt ? absl::StrCat(", and the next ", rows, " may have") : "",
                       ". To resume, send all the same rows again with --request-id ", id_,
                       "; none will count twice.")};
}

}  // namespace sdm::client
