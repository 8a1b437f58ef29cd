#include "core/binary/merit.h"

#include <algorithm>

namespace sdm {
namespace {

constexpr int kFractionBits = 16;
constexpr int64_t kOne = int64_t{1} << kFractionBits;
// A location with this many writes has half a say, so that one lucky write counts for little.
constexpr uint64_t kDoubt = 2;

// A location's counts before the write, each divided by its writes plus kDoubt.
class Opinion {
 public:
  Opinion(const CounterStore& counters, uint32_t location)
      : row_(counters.row(location)),
        writes_(counters.writes(location)),
        reciprocal_((uint64_t{1} << 62) / (std::min(writes_, uint64_t{1} << 62) + kDoubt - 1)) {}

  int64_t say() const { return Scaled(writes_ - 1); }
  int64_t ones(size_t bit, bool just_written) const {
    return Scaled((writes_ + static_cast<uint64_t>(row_[bit])) / 2 - (just_written ? 1 : 0));
  }

 private:
  int64_t Scaled(uint64_t count) const {
    return static_cast<int64_t>(count * reciprocal_ >> (62 - kFractionBits));
  }

  StoredRow row_;
  uint64_t writes_;
  uint64_t reciprocal_;
};

}  // namespace

std::vector<int64_t> MeasureMerits(std::span<const uint32_t> selected, PackedRow data,
                                   const CounterStore& counters, const WriteTotals& totals) {
  // The share of ones in all writes has a small say too, so that a lone location has a rival.
  constexpr int64_t kPriorSay = kOne / 4;
  const uint64_t rows = std::max<uint64_t>(totals.rows, 1);
  std::vector<int64_t> predicted(counters.data_bits());
  for (size_t bit = 0; bit < predicted.size(); ++bit) {
    predicted[bit] = static_cast<int64_t>(totals.ones[bit] * kPriorSay / rows);
  }
  int64_t all_say = kPriorSay;
  for (const uint32_t location : selected) {
    const Opinion opinion(counters, location);
    all_say += opinion.say();
    for (size_t bit = 0; bit < predicted.size(); ++bit) {
      predicted[bit] += opinion.ones(bit, GetBit(data, bit));
    }
  }
  for (int64_t& p : predicted) p = std::min(p, all_say) * kOne / all_say;

  std::vector<int64_t> merits;
  merits.reserve(selected.size());
  for (const uint32_t location : selected) {
    const Opinion opinion(counters, location);
    int64_t merit = 0;
    for (size_t bit = 0; bit < predicted.size(); ++bit) {
      const bool is_one = GetBit(data, bit);
      const int64_t lean = opinion.ones(bit, is_one) - opinion.say() * predicted[bit] / kOne;
      merit += ((is_one ? kOne : 0) - predicted[bit]) * lean;
    }
    merits.push_back(merit / 256);
  }
  return merits;
}

}  // namespace sdm
