#include "core/binary/kernels/batch_scan.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <type_traits>
#include <vector>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/binary/kernels/batch_scan.cc"
#include "hwy/foreach_target.h"  // Must precede highway.h.
#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace sdm::HWY_NAMESPACE {
namespace {

// The compiler's own vectors, since Highway's cannot be in arrays on every processor.
constexpr size_t kLanes = HWY_TARGET <= HWY_AVX3 ? 8 : HWY_TARGET == HWY_AVX2 ? 4 : 2;
using Vector = uint64_t __attribute__((vector_size(8 * kLanes)));

// A tile is scanned in parts of one vector's locations.
constexpr size_t kPartLocations = 64 * kLanes;
// The slices that stay in the first-level cache while every cue passes over them.
constexpr size_t kSegmentWords = 512 / 64;
// Slices are added up in groups of 2 to this power.
constexpr size_t kGroupDigits = 5;
constexpr size_t kGroup = 1 << kGroupDigits;

// A binary number for each location of a part, lowest digit first.
template <size_t kDigits>
struct alignas(sizeof(Vector)) Numbers {
  Vector digits[kDigits];
};

// Adds `a` and `b` to `digit` in every bit position, and returns the carries.
HWY_INLINE Vector FullAdd(Vector& digit, Vector a, Vector b) {
#if HWY_TARGET <= HWY_AVX3
  // AVX-512 takes any function of three bits in one step, by its truth table.
  constexpr int kMajority = 0xE8;
  constexpr int kParity = 0x96;
  const __m512i carry =
      _mm512_ternarylogic_epi64(__m512i(a), __m512i(b), __m512i(digit), kMajority);
  digit = Vector(_mm512_ternarylogic_epi64(__m512i(digit), __m512i(a), __m512i(b), kParity));
  return Vector(carry);
#else
  const Vector differ = a ^ b;
  const Vector carry = (a & b) | (differ & digit);
  digit ^= differ;
  return carry;
#endif
}

// Reads the slices of one group, in order. Loads are the limit, so it takes their offsets a word at
// a time.
template <typename Offset>
class GroupReader {
 public:
  GroupReader(const Vector* slices, const Offset* offsets)
      : words_(reinterpret_cast<const uint64_t*>(slices)), offsets_(offsets) {}

  // Once inlined, `taken_` is a constant at every call.
  HWY_INLINE Vector Next() {
    if (taken_ % (sizeof held_ / sizeof(Offset)) == 0) {
      std::memcpy(&held_, offsets_ + taken_, sizeof held_);
    } else {
      held_ >>= 8 * sizeof(Offset);
    }
    ++taken_;
    return *reinterpret_cast<const Vector*>(words_ + static_cast<Offset>(held_));
  }

 private:
  const uint64_t* words_;
  const Offset* offsets_;
  uint64_t held_ = 0;
  size_t taken_ = 0;
};

template <size_t kDigits, typename Reader>
HWY_INLINE void CountSlices(Reader& slices, Vector* count);

// Adds 2^kDigits slices to the lowest digits of `sum`, and returns the carries out of those. It is
// a tree, and not a running sum, so that the steps do not wait for each other.
template <size_t kDigits, typename Reader>
HWY_INLINE Vector AddSlices(Reader& slices, Vector* sum) {
  if constexpr (kDigits == 0) {
    return slices.Next();
  } else {
    Vector others[kDigits];
    CountSlices<kDigits>(slices, others);
    Vector carry = slices.Next();
#pragma GCC unroll 8
    for (size_t i = 0; i < kDigits; ++i) carry = FullAdd(sum[i], others[i], carry);
    return carry;
  }
}

// Counts 2^kDigits - 1 slices.
template <size_t kDigits, typename Reader>
HWY_INLINE void CountSlices(Reader& slices, Vector* count) {
  if constexpr (kDigits > 1) CountSlices<kDigits - 1>(slices, count);
  count[kDigits - 1] = AddSlices<kDigits - 1>(slices, count);
}

// In every lane, swaps bit `b` of vector `i` with bit `i` of vector `b`.
HWY_INLINE void Transpose(Vector* vectors) {
  uint64_t low = 0xffffffff;
#pragma GCC unroll 6
  for (size_t step = 32; step > 0; step /= 2, low ^= low << step) {
    for (size_t i = 0; i < 64; i = (i + step + 1) & ~step) {
      const Vector differ = ((vectors[i] >> step) ^ vectors[i + step]) & low;
      vectors[i] ^= differ << step;
      vectors[i + step] ^= differ;
    }
  }
}

HWY_INLINE size_t CountOnes(Vector vector) {
  size_t ones = 0;
#pragma GCC unroll 8
  for (size_t lane = 0; lane < kLanes; ++lane) ones += hwy::PopCount(vector[lane]);
  return ones;
}

HWY_INLINE bool HasOnes(Vector vector) {
#if HWY_TARGET <= HWY_AVX3
  return _mm512_test_epi64_mask(__m512i(vector), __m512i(vector)) != 0;
#else
  return CountOnes(vector) != 0;
#endif
}

// With W ones of an address among the known bits, q of the cue, and c of the address in the slices
// that the cue lists, let u = 2c + kMost - W. The distance is then q + kMost - u if those are the
// slices of the cue's ones, and q - kMost + u if of its zeros. So a count starts from the inverted
// digits of W but the lowest, which stays the lowest digit of u.
template <size_t kDigits>
class Scanner final : public BatchScan {
 public:
  Scanner(size_t bits, std::span<const Cue> cues, size_t enough)
      : bits_(bits),
        words_(WordsFor(bits)),
        segments_((words_ + kSegmentWords - 1) / kSegmentWords),
        enough_(enough == 0 ? kPartLocations : enough),
        tile_(64 * words_ + 1),
        counts_(cues.size()) {
    std::vector<uint64_t> known(words_);
    std::vector<uint64_t> listed(words_);
    int known_bits = 0;
    cues_.offsets.reserve(cues.size() * (bits / 2 + kGroup));
    for (size_t i = 0; i < cues.size(); ++i) {
      if (i == 0 || cues[i].known.data() != cues[i - 1].known.data()) {
        KnownWords(cues[i], bits, known);
        known_bits = List(known, masks_);
        weights_.emplace_back();
      }
      ToWords(cues[i].bits, listed);
      int ones = 0;
      for (size_t w = 0; w < words_; ++w) ones += hwy::PopCount(listed[w] & known[w]);
      const uint64_t lists_zeros = 2 * ones > known_bits ? UINT64_MAX : 0;
      for (size_t w = 0; w < words_; ++w) listed[w] = (listed[w] ^ lists_zeros) & known[w];
      List(listed, cues_);
      queries_.push_back({weights_.size() - 1, ones, lists_zeros});
    }
  }

  void ScanRows(const uint64_t* rows, const uint64_t* upcoming, uint32_t first, size_t count,
                std::span<Search> searches) override {
    Vector* const slices = tile_[0].digits;
    const size_t words = words_;
    for (size_t done = 0; done < count; done += kPartLocations) {
      for (size_t bit = 0; bit < 64; ++bit) {
        const uint64_t* from = rows + (done + bit) * words;
        for (size_t w = 0; w < words; ++w) {
          auto* to = reinterpret_cast<uint64_t*>(slices + 64 * w + bit);
          __builtin_prefetch(from + (w % kLanes * 64 + 4) * words + w / kLanes * kLanes);
#pragma GCC unroll 8
          for (size_t lane = 0; lane < kLanes; ++lane) to[lane] = from[64 * lane * words + w];
        }
      }
      for (size_t w = 0; w < words; ++w) Transpose(slices + 64 * w);
      upcoming_ = upcoming == nullptr ? std::span<const uint64_t>()
                                      : std::span(upcoming + done * words, kPartLocations * words);
      Scan({first + done, count - done}, searches);
    }
  }

  void ScanSlices(SlicedTable table, uint32_t first, size_t count,
                  std::span<Search> searches) override {
    for (size_t done = 0; done < count; done += kPartLocations) {
      for (size_t bit = 0; bit < bits_; ++bit) {
        const Line* line = table.lines + bit * table.slice_step;
        __builtin_prefetch(line + 1, 0, 2);
        // A packed row has the first bit of each byte highest.
        std::memcpy(&tile_[bit ^ 7], line->words + done / 64, sizeof(Vector));
      }
      Scan({first + done, count - done}, searches);
    }
  }

 private:
  using Count = Numbers<kDigits>;
  using Offset = std::conditional_t<(kLanes << kDigits) <= UINT16_MAX, uint16_t, uint32_t>;
  static constexpr int kMost = (1 << kDigits) - 1;

  // Lists of slices, one after another. Each is padded to whole groups with the slice of zeros.
  struct Lists {
    std::vector<Offset> offsets;
    std::vector<uint32_t> cuts = {0};  // Where each segment of each list begins.
  };

  struct Query {
    size_t mask;
    int ones;
    uint64_t lists_zeros;  // All ones or all zeros.
  };

  // Its location i is bit i % 64 of lane i / 64.
  struct Part {
    size_t first;
    size_t count;  // Those beyond it do not exist.
  };

  // Lists the slices where `row` has a one, and returns their number.
  int List(std::span<const uint64_t> row, Lists& lists) const {
    int ones = 0;
    for (const uint64_t word : row) ones += hwy::PopCount(word);
    const size_t start = lists.offsets.size();
    lists.offsets.resize(start + (ones + kGroup - 1) / kGroup * kGroup, 64 * words_ * kLanes);
    Offset* next = lists.offsets.data() + start;
    for (size_t w = 0; w < words_; ++w) {
      if (w > 0 && w % kSegmentWords == 0) {
        lists.cuts.push_back((next - lists.offsets.data() + kGroup / 2) / kGroup * kGroup);
      }
      for (uint64_t word = row[w]; word != 0; word &= word - 1) {
        *next++ = (64 * w + hwy::Num0BitsBelowLS1Bit_Nonzero64(word)) * kLanes;
      }
    }
    lists.cuts.push_back(lists.offsets.size());
    return ones;
  }

  HWY_INLINE void AddSegment(const Lists& lists, size_t list, size_t segment, Count& count) const {
    const uint32_t* cut = &lists.cuts[list * segments_ + segment];
    const Offset* const end = lists.offsets.data() + cut[1];
    for (const Offset* group = lists.offsets.data() + cut[0]; group < end; group += kGroup) {
      GroupReader slices(tile_[0].digits, group);
      Vector carry = AddSlices<kGroupDigits>(slices, count.digits);
#pragma GCC unroll 16
      for (size_t i = kGroupDigits; i < kDigits; ++i) {
        const Vector before = count.digits[i];
        count.digits[i] ^= carry;
        carry &= before;
      }
    }
  }

  HWY_NOINLINE void CountWeights() {
    for (size_t segment = 0; segment < segments_; ++segment) {
      for (size_t mask = 0; mask < weights_.size(); ++mask) {
        Count weight = segment == 0 ? Count{} : weights_[mask];
        AddSegment(masks_, mask, segment, weight);
        weights_[mask] = weight;
      }
    }
    for (Count& weight : weights_) {
      for (Vector& digit : weight.digits) digit = ~digit;
    }
  }

  HWY_NOINLINE void Scan(const Part& part, std::span<Search> searches) {
    CountWeights();
    for (size_t segment = 0; segment < segments_; ++segment) {
      for (size_t i = 0; i < queries_.size(); ++i) {
        PrefetchSome();
        const Query& query = queries_[i];
        const Vector* start = segment == 0 ? weights_[query.mask].digits + 1 : counts_[i].digits;
        Count count;
#pragma GCC unroll 16
        for (size_t d = 0; d + 1 < kDigits; ++d) count.digits[d] = start[d];
        count.digits[kDigits - 1] = segment == 0 ? Vector{} : start[kDigits - 1];
        AddSegment(cues_, i, segment, count);
        const bool is_last = segment + 1 == segments_;
        if (is_last && !HasOnes(Within(query, count, searches[i].radius))) continue;
#pragma GCC unroll 16
        for (size_t d = 0; d < kDigits; ++d) counts_[i].digits[d] = count.digits[d];
        if (is_last) CollectHits(part, query, counts_[i], searches[i]);
      }
    }
  }

  HWY_INLINE void PrefetchSome() {
    constexpr size_t kWords = 3 * kLineWords;
    if (upcoming_.size() < kWords) return;
#pragma GCC unroll 4
    for (size_t at = 0; at < kWords; at += kLineWords) __builtin_prefetch(&upcoming_[at], 0, 2);
    upcoming_ = upcoming_.subspan(kWords);
  }

  // A one for each location within `radius`, which is from -1 to the width.
  HWY_INLINE Vector Within(const Query& query, const Count& count, int radius) const {
    static constexpr uint64_t kSpread[] = {UINT64_MAX, 0};
    const int slack = radius - query.ones;
    const auto least =
        static_cast<size_t>(query.lists_zeros != 0 ? kMost + slack + 1 : kMost - slack);
    Vector reached = weights_[query.mask].digits[0] | kSpread[least & 1];
#pragma GCC unroll 16
    for (size_t i = 0; i < kDigits; ++i) {
      const uint64_t has_zero = kSpread[(least >> (i + 1)) & 1];
      reached = (reached & count.digits[i]) | ((reached | count.digits[i]) & has_zero);
    }
    return reached ^ query.lists_zeros;
  }

  HWY_NOINLINE void CollectHits(const Part& part, const Query& query, const Count& count,
                                Search& search) const {
    Vector exists = ~Vector{};
    for (size_t lane = part.count / 64; lane < kLanes; ++lane) {
      exists[lane] = lane == part.count / 64 ? (uint64_t{1} << part.count % 64) - 1 : 0;
    }
    Vector hits = Within(query, count, search.radius) & exists;
    if (CountOnes(hits) > 2 * enough_) {
      for (int too_few = -1, radius = search.radius; radius - too_few > 1;) {
        const int middle = (too_few + radius) / 2;
        const Vector nearer = Within(query, count, middle) & exists;
        const bool suffice = CountOnes(nearer) >= enough_;
        if (suffice) hits = nearer;
        (suffice ? radius : too_few) = middle;
      }
    }
    const Vector& lowest = weights_[query.mask].digits[0];
    for (size_t lane = 0; lane < kLanes; ++lane) {
      for (uint64_t word = hits[lane]; word != 0; word &= word - 1) {
        const size_t bit = hwy::Num0BitsBelowLS1Bit_Nonzero64(word);
        int u = static_cast<int>((lowest[lane] >> bit) & 1);
#pragma GCC unroll 16
        for (size_t i = 0; i < kDigits; ++i) u |= ((count.digits[i][lane] >> bit) & 1) << (i + 1);
        search.hits.push_back({static_cast<uint32_t>(part.first + 64 * lane + bit),
                               query.ones + (query.lists_zeros != 0 ? u - kMost : kMost - u)});
      }
    }
  }

  const size_t bits_;
  const size_t words_;
  const size_t segments_;
  const size_t enough_;
  std::vector<Numbers<1>> tile_;  // One part of each slice, and then a slice of zeros.
  Lists masks_;                   // The known bits, once for each run of cues that share them.
  std::vector<Count> weights_;    // For each of those, kMost - W.
  Lists cues_;
  std::vector<Query> queries_;
  std::vector<Count> counts_;
  std::span<const uint64_t> upcoming_;
};

}  // namespace

std::unique_ptr<BatchScan> CreateBatchScan(size_t bits, std::span<const Cue> cues, size_t enough) {
  if (std::bit_width(bits) <= 11) return std::make_unique<Scanner<11>>(bits, cues, enough);
  return std::make_unique<Scanner<15>>(bits, cues, enough);
}

}  // namespace sdm::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sdm {

HWY_EXPORT(CreateBatchScan);

std::unique_ptr<BatchScan> BatchScan::Create(size_t bits, std::span<const Cue> cues,
                                             size_t enough) {
  return HWY_DYNAMIC_DISPATCH(CreateBatchScan)(bits, cues, enough);
}

}  // namespace sdm
#endif
