#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/base/cancellation.h"
#include "core/base/thread_pool.h"
#include "core/table/encoding/encoder.h"
#include "core/table/learning/learner.h"

// Says which columns and values matter. Each sampled row is read as it is, and again with one field
// taken from another row.
namespace sdm::table {

// What a category, a word, a range of numbers or a missing cell does to the prediction.
struct ValueEffect {
  enum class Kind { kRange, kCategory, kMissingCell, kWord };

  Kind kind = Kind::kRange;
  std::string category;  // Or the word.
  double low = 0;        // The range, ends included.
  double high = 0;
  double row_share = 0;
  uint32_t favoured_class = 0;  // The class whose probability it raises most.
  // By how much it raises that probability, or the number, beside the field's other values.
  double effect = 0;
};

struct FieldImportance {
  uint32_t column = 0;
  Aspect aspect = Aspect::kValue;
  // How much the mean log-loss, or absolute error, grows when the field is shuffled.
  double importance = 0;
  std::vector<ValueEffect> values;  // Ranges in order; categories by the size of their effect.
};

// The fields come first, and then the columns of text.
inline size_t ExplainedCount(const Encoder& encoder) {
  return encoder.fields().size() + encoder.text_columns().size();
}

// Explains `count` of them from `first` on, and puts the most important ahead. The learner must
// have learned a row.
absl::StatusOr<std::vector<FieldImportance>> Explain(const Encoder& encoder, const Learner& learner,
                                                     size_t first, size_t count, ThreadPool& pool,
                                                     const IsCancelled& is_cancelled);

}  // namespace sdm::table
