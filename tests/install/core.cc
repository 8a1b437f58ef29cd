// Uses the core in process: stores one row, and recalls it from a cue with three bits flipped.

#include <iostream>

#include "common/status_macros.h"
#include "core/binary/recall.h"

namespace {

absl::StatusOr<std::string> Recall() {
  sdm::ThreadPool pool(2);
  SDM_ASSIGN_OR_RETURN(const auto config, sdm::BinaryConfig::Resolve({.address_bits = 104}));
  SDM_ASSIGN_OR_RETURN(const auto memory, sdm::BinaryMemory::Create(config, pool));
  SDM_ASSIGN_OR_RETURN(const auto item, sdm::PackedRows::Check("sparse memory", 104, "item"));
  SDM_ASSIGN_OR_RETURN(const auto cue, sdm::PackedRows::Check("Sparse MemorY", 104, "cue"));
  SDM_RETURN_IF_ERROR(memory->Write(item, item));
  SDM_ASSIGN_OR_RETURN(const auto answers, sdm::Recall(*memory, cue));
  return std::string(answers[0].data.begin(), answers[0].data.end());
}

}  // namespace

int main() {
  const absl::StatusOr<std::string> answer = Recall();
  std::cout << (answer.ok() ? *answer : answer.status().ToString()) << "\n";
  return answer.ok() ? 0 : 1;
}
