#include "core/table/learning/error_margin.h"

#include <algorithm>
#include <cmath>

#include "core/table/types/checks.h"

namespace sdm::table {

void ErrorMargin::Add(double error) {
  const uint64_t errors_between_measures = kept_ / 32;
  if (errors_.size() < kept_) errors_.emplace_back();
  errors_[added_++ % kept_] = std::abs(error);
  if (added_ > 4 * errors_between_measures && added_ % errors_between_measures != 0) return;
  std::vector<double> ranked = errors_;
  const auto ninth_decile = ranked.begin() + (ranked.size() - 1) * 9 / 10;
  std::ranges::nth_element(ranked, ninth_decile);
  margin_ = *ninth_decile;
  const auto median = ranked.begin() + (ranked.size() - 1) / 2;
  std::nth_element(ranked.begin(), median, ninth_decile);
  outlier_error_ = 2 * (*median > 0 ? std::min(margin_, 6 * *median) : margin_);
}

void ErrorMargin::Save(StateWriter& out) const {
  out.Put<uint64_t>(added_);
  out.PutArray<double>(errors_);
  out.Put<double>(margin_);
  out.Put<double>(outlier_error_);
}

void ErrorMargin::Load(StateReader& in, uint32_t version) {
  added_ = GetCount(in);
  errors_.resize(std::min<uint64_t>(added_, kept_));
  GetFinite<double>(in, errors_);
  margin_ = GetFinite<double>(in);
  outlier_error_ = version == 1 ? 2 * margin_ : GetFinite<double>(in);
}

}  // namespace sdm::table
