#pragma once

#include <cstdint>

namespace sdm {

// A counter-based generator: draw `i` of a stream is a pure function of the seed, the stream's
// number and `i`, on every platform. Stored memories depend on these exact values.
class Random {
 public:
  // `stream` tells apart the uses of one seed, and `index` the items within one use.
  Random(uint64_t seed, uint64_t stream, uint64_t index = 0)
      : counter_(Mix(Mix(Mix(seed + kStep) + stream) + index)) {}

  uint64_t Next() { return Mix(counter_ += kStep); }
  void Skip(uint64_t draws) { counter_ += draws * kStep; }

  // Uniform in [0, bound), with a bias below bound / 2^64.
  uint64_t Below(uint64_t bound) {
    return static_cast<uint64_t>((static_cast<__uint128_t>(Next()) * bound) >> 64);
  }

  // Uniform in [0, 1).
  double Unit() { return static_cast<double>(Next() >> 11) * 0x1p-53; }

 private:
  static constexpr uint64_t kStep = 0x9e3779b97f4a7c15;

  // The SplitMix64 finaliser.
  static constexpr uint64_t Mix(uint64_t x) {
    x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
    x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
    return x ^ (x >> 31);
  }

  uint64_t counter_;
};

}  // namespace sdm
