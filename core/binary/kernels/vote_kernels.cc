#include "core/binary/kernels/vote_kernels.h"

#include <algorithm>
#include <array>
#include <limits>
#include <numbers>
#include <utility>
#include <vector>

#include "absl/container/inlined_vector.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/binary/kernels/vote_kernels.cc"
#include "hwy/foreach_target.h"  // Must precede highway.h.
#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace sdm::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Voters = std::span<const StoredRow* const>;

constexpr size_t kCacheLine = 64;

template <typename T>
HWY_NOINLINE void AddScaled(const T* HWY_RESTRICT row, size_t length, double factor,
                            double* HWY_RESTRICT sums) {
  for (size_t at = 0; at < length; at += kRowAlignment) {
    for (size_t i = 0; i < kRowAlignment; ++i)
      sums[at + i] += static_cast<double>(row[at + i]) * factor;
  }
}

void AddScaled(const StoredRow& row, double factor, double* sums) {
  row.Visit([=](auto counters) { AddScaled(counters.data(), counters.size(), factor, sums); });
}

// The `count` items from `first` on, or as many as there are.
template <typename T>
std::span<T> Some(std::span<T> all, size_t first, size_t count) {
  all = all.subspan(std::min(first, all.size()));
  return all.first(std::min(count, all.size()));
}

// Rows are taken in groups, which spreads the cost of the running totals. The cells of so many
// packed rows add up to a byte, and so many ones to half a byte.
constexpr size_t kPackedGroup = 15;
using Rows = std::span<const uint8_t* const>;
// The threads of a server share few heaps, so scratch space of a usual size is on the stack.
constexpr size_t kUsualSize = 1024;
using RowList = absl::InlinedVector<const uint8_t*, kUsualSize>;

// The cells of those voters whose counters have that size.
RowList RowsOf(Voters voters, size_t counter_bytes) {
  RowList rows;
  for (const StoredRow* voter : voters) {
    if (voter->counter_bytes == counter_bytes) rows.push_back(static_cast<uint8_t*>(voter->cells));
  }
  return rows;
}

// Calls step(d, group, at) for each vector of each group of rows. Fetching rows is most of a read's
// time, so the next group is fetched meanwhile: a line at a time, since a burst of prefetches
// stalls.
template <size_t kGroup, typename Step>
HWY_INLINE void ForEachVector(Rows rows, size_t bytes, const Step& step) {
  const hn::CappedTag<uint8_t, kCacheLine> d;
  for (size_t first = 0; first < rows.size(); first += kGroup) {
    const Rows group = Some(rows, first, kGroup);
    const Rows next = Some(rows, first + kGroup, kGroup);
    for (size_t at = 0; at < bytes; at += hn::Lanes(d)) {
      if (at % kCacheLine == 0) {
        for (const uint8_t* row : next) __builtin_prefetch(row + at);
      }
      // A packed row may end in half a line.
      if (at + hn::Lanes(d) > bytes) {
        step(hn::CappedTag<uint8_t, kCacheLine / 2>(), group, at);
      } else {
        step(d, group, at);
      }
    }
  }
}

// Adds `count` bytes of type Cell at `at` in each row to `totals`.
template <typename Cell>
HWY_INLINE void AddBytes(Rows rows, size_t at, size_t count, int16_t* totals) {
  const hn::CappedTag<int16_t, kCacheLine / 2> d;
  const hn::Rebind<Cell, decltype(d)> narrow;
  for (size_t i = 0; i < count; i += hn::Lanes(d)) {
    auto total = hn::LoadU(d, totals + i);
#pragma GCC unroll 8
    for (const uint8_t* row : rows) {
      const auto cells = hn::LoadU(narrow, reinterpret_cast<const Cell*>(row + at + i));
      total = hn::Add(total, hn::PromoteTo(d, cells));
    }
    hn::StoreU(total, d, totals + i);
  }
}

void AddByteRows(Rows rows, size_t length, int16_t* totals) {
  ForEachVector<8>(rows, length, [=](auto d, Rows group, size_t at) HWY_ATTR {
    AddBytes<int8_t>(group, at, hn::Lanes(d), totals + at);
  });
}

void AddPackedRows(Rows rows, size_t length, int16_t* totals) {
  ForEachVector<kPackedGroup>(rows, length / 2, [=](auto d, Rows group, size_t at) HWY_ATTR {
    auto whole = hn::Zero(d);
    auto high = hn::Zero(d);
#pragma GCC unroll 5
    for (const uint8_t* row : group) {
      const auto cells = hn::LoadU(d, row + at);
      whole = hn::Add(whole, cells);
      high = hn::Add(high, hn::ShiftRight<4>(cells));
    }
    alignas(kCacheLine) uint8_t halves[2 * kCacheLine];
    hn::Store(hn::Sub(whole, hn::ShiftLeft<4>(high)), d, halves);
    hn::Store(high, d, halves + kCacheLine);
    AddBytes<uint8_t>({{halves}}, 0, hn::Lanes(d), totals + at);
    AddBytes<uint8_t>({{halves}}, kCacheLine, hn::Lanes(d), totals + length / 2 + at);
  });
}

// Each of these tables turns two values into a one in either half of a byte.
alignas(16) constexpr auto kPairs = [] {
  std::array<std::array<uint8_t, 16>, 8> tables{};
  for (size_t value = 0; value < 16; ++value) tables[value / 2][value] = value % 2 == 0 ? 1 : 16;
  return tables;
}();

// For each value below `values` and each bit, how many of up to 255 packed rows have it there.
std::vector<uint8_t> CountCells(Rows rows, size_t length, size_t values) {
  std::vector<uint8_t> all_counts((values + 1) * length);
  ForEachVector<kPackedGroup>(
      rows, length / 2, [=, counts = all_counts.data()](auto d, Rows group, size_t at) HWY_ATTR {
        const auto add = [&](auto more, uint8_t* to)
                             HWY_ATTR { hn::StoreU(hn::Add(hn::LoadU(d, to), more), d, to); };
        alignas(kCacheLine) uint8_t cells[2][kPackedGroup][kCacheLine];
        const size_t size = group.size();
        for (size_t i = 0; i < size; ++i) {
          hn::Store(hn::And(hn::LoadU(d, group[i] + at), hn::Set(d, 0xF)), d, cells[0][i]);
          hn::Store(hn::ShiftRight<4>(hn::LoadU(d, group[i] + at)), d, cells[1][i]);
        }
        for (size_t value = 0; value < values; value += 2) {
          for (size_t half = 0; half < 2; ++half) {
            auto pair = hn::Zero(d);
#pragma GCC unroll 5
            for (size_t i = 0; i < size; ++i) {
#if HWY_TARGET == HWY_SCALAR  // A lone lane cannot hold the table.
              pair = hn::Add(pair, hn::Set(d, kPairs[value / 2][cells[half][i][0]]));
#else
          const auto table = hn::LoadDup128(d, kPairs[value / 2].data());
          pair = hn::Add(pair, hn::TableLookupBytes(table, hn::Load(d, cells[half][i])));
#endif
            }
            uint8_t* const count = counts + value * length + half * (length / 2) + at;
            add(hn::And(pair, hn::Set(d, 0xF)), count);
            add(hn::ShiftRight<4>(pair), count + length);
          }
        }
      });
  return all_counts;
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
template <typename Real, typename Counter>
class OddsProduct {
 public:
  static void AddLogOdds(Voters voters, std::span<double> sums) {
    if (voters.empty()) return;
    OddsProduct product(sums.size());
    for (size_t first = 0; first < voters.size(); first += kFactors)
      product.Multiply(Some(voters, first, kFactors), Some(voters, first + kFactors, kFactors));
    AddLogRatios(product.ones_.data(), product.zeros_.data(), sums);
    for (size_t i = 0; i < sums.size(); ++i) {
      sums[i] += std::numbers::ln2 * static_cast<double>(product.exponents_[i]);
    }
  }

 private:
  static constexpr size_t kFactors = 8;  // The voters in a group.

  explicit OddsProduct(size_t length)
      : ones_(length, 1), zeros_(length, 1), exponents_(length), copies_(kFactors * length) {}

  // The voter's counters, which are copied unless they have the right type.
  const Counter* CountersOf(const StoredRow& voter, Counter* copy) const {
    if constexpr (std::is_same_v<Counter, int8_t>) {
      if (!voter.packed()) return static_cast<const Counter*>(voter.cells);
      voter.Unpack(copy);
    } else {
      std::fill_n(copy, ones_.size(), 0);
      AddScaled(voter, 1, copy);
    }
    return copy;
  }

  void Multiply(Voters voters, Voters next) {
    const size_t length = ones_.size();
    const Counter* rows[kFactors];
    Real writes[kFactors];
    Real one_prior[kFactors];
    Real zero_prior[kFactors];
    const char* upcoming[kFactors];
    uint8_t halved[kFactors];
    for (size_t i = 0; i < kFactors; ++i) {
      const StoredRow& ahead = i < next.size() ? *next[i] : *voters[0];
      upcoming[i] = static_cast<const char*>(ahead.cells);
      halved[i] = ahead.packed() ? 1 : 0;
      const bool padding = i >= voters.size();  // Gives even odds.
      Counter* const copy = &copies_[i * length];
      if (padding) std::fill_n(copy, length, 0);
      rows[i] = padding ? copy : CountersOf(*voters[i], copy);
      const double density = padding ? 0.5 : Density(*voters[i]);
      writes[i] = padding ? 0 : static_cast<Real>(voters[i]->writes);
      one_prior[i] = padding ? 1 : static_cast<Real>(density);
      zero_prior[i] = padding ? 1 : static_cast<Real>(1 - density);
    }
    for (size_t line = 0; line < length; line += kRowAlignment) {
#pragma GCC unroll 8
      for (size_t i = 0; i < kFactors; ++i) __builtin_prefetch(upcoming[i] + (line >> halved[i]));
      for (size_t at = line; at < line + kRowAlignment; at += hn::Lanes(d_)) {
        auto ones = hn::LoadU(d_, &ones_[at]);
        auto zeros = hn::LoadU(d_, &zeros_[at]);
#pragma GCC unroll 8
        for (size_t i = 0; i < kFactors; ++i) {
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

  using Tag = hn::CappedTag<Real, kRowAlignment>;
  using IntTag = hn::RebindToSigned<Tag>;
  using Int = hn::TFromD<IntTag>;
  static constexpr int kMantissaBits = std::numeric_limits<Real>::digits - 1;
  static constexpr Tag d_{};
  static constexpr IntTag di_{};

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
  std::vector<Counter> copies_;
};

// Rogers' r / (1 - r)², signed. With p the share of ones and P the prior, that is
// (p - P)(1 - P) / (1 - p)² above the prior, and (p - P) P / p² below it.
template <typename Vector>
HWY_INLINE Vector RogersVote(Vector share, Vector prior) {
  const hn::DFromV<Vector> d;
  const Vector one = hn::Set(d, 1.0);
  const Vector lift = hn::Sub(share, prior);
  const auto below = hn::Lt(share, prior);
  const Vector room = hn::IfThenElse(below, prior, hn::Sub(one, prior));
  const Vector rest = hn::IfThenElse(below, share, hn::Sub(one, share));
  const Vector weight = hn::Div(hn::Mul(hn::Abs(lift), room), hn::Mul(rest, rest));
  return hn::CopySignToAbs(hn::Min(weight, hn::Set(d, RogersWeight(kMaxInformativeShare))), lift);
}

template <typename T>
HWY_NOINLINE void ToDoubles(const T* HWY_RESTRICT line, double* HWY_RESTRICT values) {
  for (size_t i = 0; i < kRowAlignment; ++i) values[i] = static_cast<double>(line[i]);
}

// Adds term(value, prior) for each of a row's values.
template <typename T, typename Term>
HWY_INLINE void AddTerms(const T* row, std::span<const double> priors, std::span<double> sums,
                         const Term& term) {
  const hn::CappedTag<double, kRowAlignment> d;
  for (size_t line = 0; line < sums.size(); line += kRowAlignment) {
    alignas(kCacheLine) double values[kRowAlignment];
    ToDoubles(row + line, values);
    for (size_t at = line; at < line + kRowAlignment; at += hn::Lanes(d)) {
      const auto vote = term(hn::Load(d, values + (at - line)), hn::LoadU(d, &priors[at]));
      hn::StoreU(hn::Add(hn::LoadU(d, &sums[at]), vote), d, &sums[at]);
    }
  }
}

}  // namespace

void AddCountersKernel(Voters voters, double weight, std::span<double> sums) {
  if (voters.size() == 1) return AddScaled(*voters[0], weight, sums.data());
  int64_t offsets = 0;
  for (const StoredRow* voter : voters) offsets += voter->offset;
  absl::FixedArray<double, kUsualSize> totals(sums.size(), static_cast<double>(-offsets));
  absl::FixedArray<int16_t, kUsualSize> narrow(sums.size());
  const auto add_rows = [&](size_t counter_bytes, auto add, size_t most, double factor) {
    const RowList rows = RowsOf(voters, counter_bytes);
    for (size_t first = 0; first < rows.size(); first += most) {
      std::ranges::fill(narrow, 0);
      add(Some(Rows(rows), first, most), narrow.size(), narrow.data());
      AddScaled(narrow.data(), narrow.size(), factor, totals.data());
    }
  };
  add_rows(0, AddPackedRows, INT16_MAX / Packing::kLargestCell, 2);
  std::fill(totals.begin() + voters[0]->data_bits, totals.end(), 0);  // Padding cells are not 0.
  add_rows(1, AddByteRows, INT16_MAX / INT8_MAX, 1);
  for (const StoredRow* voter : voters) {
    if (voter->counter_bytes > 1) AddScaled(*voter, 1, totals.data());
  }
  AddScaled(totals.data(), totals.size(), weight, sums.data());
}

void AddLogOddsKernel(std::span<const StoredRow> voters, std::span<double> sums) {
  // A factor lies between 2^-15 and twice the writes, and a group's product must fit a float.
  constexpr uint64_t kMaxFloatWrites = 1 << 14;
  std::vector<const StoredRow*> light;
  std::vector<const StoredRow*> heavy;
  light.reserve(voters.size());
  for (const StoredRow& voter : voters) {
    (voter.counter_bytes <= 1 && voter.writes < kMaxFloatWrites ? light : heavy).push_back(&voter);
  }
  OddsProduct<float, int8_t>::AddLogOdds(light, sums);
  OddsProduct<double, double>::AddLogOdds(heavy, sums);
}

// Divisions are the cost. Voters with few and equal writes have few different shares of ones, so
// they are counted first, and each share is weighed once.
void AddRogersWeightsKernel(std::span<const StoredRow> voters, std::span<const double> priors,
                            std::span<double> sums) {
  const hn::CappedTag<double, kRowAlignment> d;
  for (const auto& of_writes : ByWrites(voters)) {
    const double writes = of_writes.first;
    const Voters alike = of_writes.second;
    const RowList packed = RowsOf(alike, 0);
    if (writes > Packing::kLargestCell || packed.size() < alike.size() ||
        2 * packed.size() <= alike[0]->writes) {
      for (const StoredRow* voter : alike) {
        for (size_t at = 0; at < std::min(voter->raw().length, kUsualSize); at += kCacheLine)
          __builtin_prefetch(static_cast<char*>(voter->cells) + at);
      }
      for (const StoredRow* voter : alike) {
        voter->Visit([&](auto counters) HWY_ATTR {
          AddTerms(counters.data(), priors, sums, [&](auto counter, auto prior) HWY_ATTR {
            const auto n = hn::Set(d, writes);
            return RogersVote(hn::Div(hn::Add(n, counter), hn::Add(n, n)), prior);
          });
        });
      }
      continue;
    }
    for (size_t first = 0; first < packed.size(); first += UINT8_MAX) {
      const std::vector<uint8_t> counts =
          CountCells(Some(Rows(packed), first, UINT8_MAX), sums.size(), alike[0]->writes + 1);
      for (size_t ones = 0; ones <= alike[0]->writes; ++ones) {
        const double share = static_cast<double>(ones) / writes;
        AddTerms(&counts[ones * sums.size()], priors, sums, [&](auto count, auto prior) HWY_ATTR {
          return hn::Mul(count, RogersVote(hn::Set(d, share), prior));
        });
      }
    }
  }
}

}  // namespace sdm::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sdm {

HWY_EXPORT(AddCountersKernel);
HWY_EXPORT(AddLogOddsKernel);
HWY_EXPORT(AddRogersWeightsKernel);

std::map<double, std::vector<const StoredRow*>> ByWrites(std::span<const StoredRow> voters,
                                                         double least) {
  std::map<double, std::vector<const StoredRow*>> classes;
  std::array<std::vector<const StoredRow*>*, 256> found{};  // Saves most searches of the map.
  for (const StoredRow& voter : voters) {
    auto*& alike = found[std::min<uint64_t>(voter.writes, found.size() - 1)];
    if (alike == nullptr || &alike == &found.back()) {
      const auto writes = static_cast<double>(voter.writes);
      alike = &classes[std::max(least, writes)];
      alike->reserve(writes <= least ? voters.size() : std::min<size_t>(voters.size(), 128));
    }
    alike->push_back(&voter);
  }
  return classes;
}

void AddCounters(std::span<const StoredRow* const> voters, double weight, std::span<double> sums) {
  HWY_DYNAMIC_DISPATCH(AddCountersKernel)(voters, weight, sums);
}

void AddLogOdds(std::span<const StoredRow> voters, std::span<double> sums) {
  HWY_DYNAMIC_DISPATCH(AddLogOddsKernel)(voters, sums);
}

void AddRogersWeights(std::span<const StoredRow> voters, std::span<const double> priors,
                      std::span<double> sums) {
  HWY_DYNAMIC_DISPATCH(AddRogersWeightsKernel)(voters, priors, sums);
}

}  // namespace sdm
#endif
