#pragma once

#include <cmath>
#include <functional>
#include <numbers>
#include <string>
#include <vector>

#include "core/base/random.h"
#include "core/base/state_io.h"

namespace sdm::test {

using Reals = std::vector<double>;

inline constexpr double kTurn = 2 * std::numbers::pi;

inline Reals Uniform(size_t count, uint64_t seed) {
  Random random(seed, 0);
  Reals values(count);
  for (double& value : values) value = 2 * random.Unit() - 1;
  return values;
}

// Adds uniform noise within ±size.
inline Reals WithNoise(Reals values, double size, uint64_t seed = 1) {
  const Reals noise = Uniform(values.size(), seed);
  for (size_t i = 0; i < values.size(); ++i) values[i] += size * noise[i];
  return values;
}

// The rows row(0) to row(count - 1), made in that order.
inline Reals Sample(size_t count, const std::function<Reals(double)>& row) {
  Reals values;
  for (size_t i = 0; i < count; ++i) {
    for (const double value : row(i)) values.push_back(value);
  }
  return values;
}

inline Reals Lorenz(size_t count) {
  double x = 1, y = 1, z = 20;
  return Sample(count, [&](double) {
    for (int i = 0; i < 50; ++i) {
      const double dx = 10 * (y - x), dy = x * (28 - z) - y, dz = x * y - 8 * z / 3;
      x += dx / 1000, y += dy / 1000, z += dz / 1000;
    }
    return Reals{x, y, z};
  });
}

// With a delay of 17, sampled every 6 units of time.
inline Reals MackeyGlass(size_t count) {
  Reals past(171, 1.2);
  return Sample(count, [&](double) {
    for (int i = 0; i < 60; ++i) {
      const double now = past.back(), then = past[past.size() - 171];
      past.push_back(now + 0.1 * (0.2 * then / (1 + std::pow(then, 10)) - 0.1 * now));
    }
    return Reals{past.back()};
  });
}

inline double RmsDifference(std::span<const double> a, std::span<const double> b) {
  double sum = 0;
  for (size_t i = 0; i < a.size(); ++i) sum += (a[i] - b[i]) * (a[i] - b[i]);
  return std::sqrt(sum / a.size());
}

template <typename T>
std::string Saved(const T& object) {
  StringSink sink;
  StateWriter writer(sink);
  object.Save(writer);
  return std::move(sink.bytes());
}

template <typename Memory, typename Config, typename Pool>
auto Loaded(const Config& config, const std::string& bytes, Pool& pool,
            StateReader::Allowance allowance = nullptr) {
  StringSource source(bytes);
  StateReader reader(source, std::move(allowance));
  return Memory::Load(config, reader, pool);
}

}  // namespace sdm::test
