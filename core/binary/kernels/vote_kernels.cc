#include "core/binary/kernels/vote_kernels.h"

#include <algorithm>
#include <limits>
#include <numbers>
#include <utility>
#include <vector>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/binary/kernels/vote_kernels.cc"
#include "hwy/foreach_target.h"  // Must precede highway.h.
#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace sdm::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Doubles = hn::ScalableTag<double>;

// Rows are taken this many at a time, which spreads the cost of the running totals. The next
// group is prefetched meanwhile, since fetching rows is most of a read's time.
constexpr size_t kGroup = 8;

// The voters' 8-bit rows, padded with `zeros` to whole groups, and one more group to prefetch.
std::vector<const int8_t*> GroupedRows(std::span<const Voter* const> voters, const int8_t* zeros) {
  std::vector<const int8_t*> rows((voters.size() + kGroup - 1) / kGroup * kGroup + kGroup, zeros);
  for (size_t i = 0; i < voters.size(); ++i) {
    rows[i] = static_cast<const int8_t*>(voters[i]->row.counters);
  }
  return rows;
}

HWY_INLINE void PrefetchGroup(const int8_t* const* rows, size_t at) {
#pragma GCC unroll 8
  for (size_t i = 0; i < kGroup; ++i) __builtin_prefetch(rows[i] + at);
}

void AddNarrowRows(std::span<const Voter* const> voters, std::span<double> sums) {
  constexpr size_t kRowsPerTotal = 256;  // Of at most 127 each, so the total fits 16 bits.
  const hn::CappedTag<int16_t, kRowAlignment> d;
  const hn::Rebind<int8_t, decltype(d)> narrow;
  const std::vector<int8_t> zeros(sums.size());
  const std::vector<const int8_t*> all_rows = GroupedRows(voters, zeros.data());
  std::vector<int16_t> totals(sums.size());
  for (size_t first = 0; first < voters.size(); first += kGroup) {
    const int8_t* const* rows = &all_rows[first];
    for (size_t line = 0; line < sums.size(); line += kRowAlignment) {
      PrefetchGroup(rows + kGroup, line);
      for (size_t at = line; at < line + kRowAlignment; at += hn::Lanes(d)) {
        auto total = hn::LoadU(d, &totals[at]);
#pragma GCC unroll 8
        for (size_t i = 0; i < kGroup; ++i) {
          total = hn::Add(total, hn::PromoteTo(d, hn::LoadU(narrow, rows[i] + at)));
        }
        hn::StoreU(total, d, &totals[at]);
      }
    }
    if ((first + kGroup) % kRowsPerTotal == 0 || first + kGroup >= voters.size()) {
      for (size_t i = 0; i < sums.size(); ++i) sums[i] += std::exchange(totals[i], 0);
    }
  }
}

// Adds log(a / b) for numbers in [1, 2), as the series of 2 artanh((a - b) / (a + b)). Unlike
// std::log it vectorises, and unlike Highway's it rounds alike on every instruction set.
template <typename Real>
void AddLogRatios(const Real* HWY_RESTRICT a, const Real* HWY_RESTRICT b, std::span<double> sums) {
  constexpr int kTerms = 16;  // Each is at most a ninth of the one before.
  for (size_t line = 0; line < sums.size(); line += kRowAlignment) {
    double* HWY_RESTRICT out = &sums[line];
    for (size_t i = 0; i < kRowAlignment; ++i) {
      const double x = (double{a[line + i]} - b[line + i]) / (double{a[line + i]} + b[line + i]);
      double series = 0;
#pragma GCC unroll 16
      for (int term = kTerms - 1; term >= 0; --term)
        series = series * (x * x) + 2.0 / (2 * term + 1);
      out[i] += x * series;
    }
  }
}

// A sum of logarithms of odds, kept as a product, so that a read takes one logarithm for each bit
// and not one for each bit and voter. The powers of two are split off after each group.
template <typename Real>
class OddsProduct {
 public:
  explicit OddsProduct(size_t length) : ones_(length, 1), zeros_(length, 1), exponents_(length) {}

  // Multiplies in a group of voters, or fewer, whose counters are `rows`.
  template <typename Counter>
  void Multiply(std::span<const Voter* const> voters, const Counter* const* rows) {
    Real writes[kGroup];
    Real one_prior[kGroup];
    Real zero_prior[kGroup];
    for (size_t i = 0; i < kGroup; ++i) {
      const bool padding = i >= voters.size();  // Gives even odds.
      writes[i] = padding ? 0 : static_cast<Real>(voters[i]->writes);
      one_prior[i] = padding ? 1 : static_cast<Real>(voters[i]->density);
      zero_prior[i] = padding ? 1 : static_cast<Real>(1 - voters[i]->density);
    }
    for (size_t line = 0; line < ones_.size(); line += kRowAlignment) {
      if constexpr (std::is_same_v<Counter, int8_t>) PrefetchGroup(rows + kGroup, line);
      for (size_t at = line; at < line + kRowAlignment; at += hn::Lanes(d_)) {
        auto ones = hn::LoadU(d_, &ones_[at]);
        auto zeros = hn::LoadU(d_, &zeros_[at]);
#pragma GCC unroll 8
        for (size_t i = 0; i < kGroup; ++i) {
          const auto counter = LoadCounters(rows[i] + at);
          const auto n = hn::Set(d_, writes[i]);
          ones = hn::Mul(ones, hn::Add(hn::Add(n, counter), hn::Set(d_, one_prior[i])));
          zeros = hn::Mul(zeros, hn::Add(hn::Sub(n, counter), hn::Set(d_, zero_prior[i])));
        }
        const auto gained = hn::Sub(Exponent(ones), Exponent(zeros));
        hn::StoreU(hn::Add(hn::LoadU(di_, &exponents_[at]), gained), di_, &exponents_[at]);
        hn::StoreU(Mantissa(ones), d_, &ones_[at]);
        hn::StoreU(Mantissa(zeros), d_, &zeros_[at]);
      }
    }
  }

  void AddLogarithms(std::span<double> sums) const {
    AddLogRatios(ones_.data(), zeros_.data(), sums);
    for (size_t i = 0; i < sums.size(); ++i) {
      sums[i] += std::numbers::ln2 * static_cast<double>(exponents_[i]);
    }
  }

 private:
  using Tag = hn::CappedTag<Real, kRowAlignment>;
  using IntTag = hn::RebindToSigned<Tag>;
  using Int = hn::TFromD<IntTag>;
  static constexpr int kMantissaBits = std::numeric_limits<Real>::digits - 1;
  static constexpr Tag d_{};
  static constexpr IntTag di_{};

  template <typename Counter>
  static HWY_INLINE hn::Vec<Tag> LoadCounters(const Counter* counters) {
    if constexpr (std::is_same_v<Counter, Real>) {
      return hn::LoadU(d_, counters);
    } else {
      return hn::ConvertTo(d_, hn::PromoteTo(di_, hn::LoadU(hn::Rebind<int8_t, Tag>(), counters)));
    }
  }
  static HWY_INLINE hn::Vec<IntTag> Exponent(hn::Vec<Tag> positive) {
    const hn::RebindToUnsigned<Tag> du;
    return hn::BitCast(di_, hn::ShiftRight<kMantissaBits>(hn::BitCast(du, positive)));
  }
  static HWY_INLINE hn::Vec<Tag> Mantissa(hn::Vec<Tag> positive) {
    const auto mask = hn::BitCast(d_, hn::Set(di_, (Int{1} << kMantissaBits) - 1));
    return hn::Or(hn::And(positive, mask), hn::Set(d_, Real{1}));
  }

  std::vector<Real> ones_;
  std::vector<Real> zeros_;
  std::vector<Int> exponents_;
};

// Adds term(counters, writes, first bit) for each voter, in double precision.
template <typename Term>
HWY_INLINE void AddTerms(const Voter& voter, std::vector<double>& scratch, std::span<double> sums,
                         const Term& term) {
  const Doubles d;
  scratch.resize(sums.size());
  CountersToDoubles(voter.row, scratch.data());
  const auto writes = hn::Set(d, voter.writes);
  for (size_t at = 0; at < sums.size(); at += hn::Lanes(d)) {
    const auto vote = term(hn::LoadU(d, &scratch[at]), writes, at);
    hn::StoreU(hn::Add(hn::LoadU(d, &sums[at]), vote), d, &sums[at]);
  }
}

HWY_INLINE hn::Vec<Doubles> ShareOfOnes(hn::Vec<Doubles> counter, hn::Vec<Doubles> writes) {
  return hn::Div(hn::Add(writes, counter), hn::Add(writes, writes));
}

}  // namespace

void AddCountersKernel(std::span<const Voter> voters, double cap, std::span<double> sums) {
  std::vector<const Voter*> plain;
  plain.reserve(voters.size());
  for (const Voter& voter : voters) {
    if (voter.row.counter_bytes == 1 && voter.writes <= cap) {
      plain.push_back(&voter);
    } else {
      AddScaledCounters(voter.row, std::min(1.0, cap / voter.writes), sums.data());
    }
  }
  AddNarrowRows(plain, sums);
}

void AddLogOddsKernel(std::span<const Voter> voters, std::span<double> sums) {
  // A factor lies between 2^-15 and twice the writes, and a group's product must fit a float.
  constexpr double kMaxFloatWrites = 1 << 14;
  std::vector<const Voter*> light;
  std::vector<const Voter*> heavy;
  light.reserve(voters.size());
  for (const Voter& voter : voters) {
    const bool fits = voter.row.counter_bytes == 1 && voter.writes < kMaxFloatWrites;
    (fits ? light : heavy).push_back(&voter);
  }
  if (!light.empty()) {
    const std::vector<int8_t> zeros(sums.size());
    const std::vector<const int8_t*> rows = GroupedRows(light, zeros.data());
    OddsProduct<float> product(sums.size());
    for (size_t first = 0; first < light.size(); first += kGroup) {
      product.Multiply(std::span(light).subspan(first), &rows[first]);
    }
    product.AddLogarithms(sums);
  }
  if (!heavy.empty()) {
    std::vector<double> counters(kGroup * sums.size());
    const double* rows[kGroup];
    OddsProduct<double> product(sums.size());
    for (size_t first = 0; first < heavy.size(); first += kGroup) {
      for (size_t i = 0; i < kGroup; ++i) {
        double* row = &counters[i * sums.size()];
        rows[i] = row;
        if (first + i < heavy.size()) {
          CountersToDoubles(heavy[first + i]->row, row);
        } else {
          std::fill_n(row, sums.size(), 0);
        }
      }
      product.Multiply(std::span(heavy).subspan(first), rows);
    }
    product.AddLogarithms(sums);
  }
}

void AddSharesKernel(std::span<const Voter> voters, std::span<double> sums) {
  std::vector<double> scratch;
  for (const Voter& voter : voters) {
    AddTerms(voter, scratch, sums, [](auto counter, auto writes, size_t) HWY_ATTR {
      return ShareOfOnes(counter, writes);
    });
  }
}

void AddRogersWeightsKernel(std::span<const Voter> voters, std::span<const double> priors,
                            std::span<double> sums) {
  std::vector<double> scratch;
  for (const Voter& voter : voters) {
    AddTerms(voter, scratch, sums, [priors](auto counter, auto writes, size_t at) HWY_ATTR {
      const Doubles d;
      const auto one = hn::Set(d, 1.0);
      const auto prior = hn::LoadU(d, &priors[at]);
      const auto lift = hn::Sub(ShareOfOnes(counter, writes), prior);
      const auto room = hn::IfThenElse(hn::Lt(lift, hn::Zero(d)), prior, hn::Sub(one, prior));
      const auto r = hn::Min(hn::Div(hn::Abs(lift), room), hn::Set(d, kMaxInformativeShare));
      const auto noise = hn::Sub(one, r);
      return hn::CopySignToAbs(hn::Div(r, hn::Mul(noise, noise)), lift);
    });
  }
}

}  // namespace sdm::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sdm {

HWY_EXPORT(AddCountersKernel);
HWY_EXPORT(AddLogOddsKernel);
HWY_EXPORT(AddSharesKernel);
HWY_EXPORT(AddRogersWeightsKernel);

void AddCounters(std::span<const Voter> voters, double cap, std::span<double> sums) {
  HWY_DYNAMIC_DISPATCH(AddCountersKernel)(voters, cap, sums);
}

void AddLogOdds(std::span<const Voter> voters, std::span<double> sums) {
  HWY_DYNAMIC_DISPATCH(AddLogOddsKernel)(voters, sums);
}

void AddShares(std::span<const Voter> voters, std::span<double> sums) {
  HWY_DYNAMIC_DISPATCH(AddSharesKernel)(voters, sums);
}

void AddRogersWeights(std::span<const Voter> voters, std::span<const double> priors,
                      std::span<double> sums) {
  HWY_DYNAMIC_DISPATCH(AddRogersWeightsKernel)(voters, priors, sums);
}

}  // namespace sdm
#endif
