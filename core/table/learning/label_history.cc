#include "core/table/learning/label_history.h"

#include <algorithm>
#include <cmath>

#include "core/table/types/checks.h"

namespace sdm::table {

void LabelOrder::Add(double label) {
  if (rows_++ > 0) {
    rises_ += label > last_;
    falls_ += label < last_;
  }
  last_ = label;
}

bool LabelOrder::sorted() const {
  // A few sorted files in a row still count, but each turn takes more rows to rule out chance.
  constexpr uint64_t kMaxTurns = 3;
  constexpr uint64_t kRowsPerTurn = 16;
  const uint64_t turns = std::min(rises_, falls_);
  return turns <= kMaxTurns && rows_ >= kRowsPerTurn * (turns + 1);
}

void LabelOrder::Save(StateWriter& out) const {
  for (const uint64_t count : {rows_, rises_, falls_}) out.Put<uint64_t>(count);
  out.Put<double>(last_);
}

void LabelOrder::Load(StateReader& in) {
  for (uint64_t* count : {&rows_, &rises_, &falls_}) *count = GetCount(in);
  last_ = GetFinite<double>(in);
}

void ErrorMargin::Add(double error) {
  constexpr uint64_t kErrorsBetweenMeasures = 8;
  if (errors_.size() < kKept) errors_.emplace_back();
  errors_[added_++ % kKept] = std::abs(error);
  if (added_ > 4 * kErrorsBetweenMeasures && added_ % kErrorsBetweenMeasures != 0) return;
  std::vector<double> ranked = errors_;
  const auto ninth_decile = ranked.begin() + (ranked.size() - 1) * 9 / 10;
  std::ranges::nth_element(ranked, ninth_decile);
  margin_ = *ninth_decile;
}

void ErrorMargin::Save(StateWriter& out) const {
  out.Put<uint64_t>(added_);
  out.PutArray<double>(errors_);
  out.Put<double>(margin_);
}

void ErrorMargin::Load(StateReader& in) {
  added_ = GetCount(in);
  errors_.resize(std::min<uint64_t>(added_, kKept));
  GetFinite<double>(in, errors_);
  margin_ = GetFinite<double>(in);
}

}  // namespace sdm::table
