#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "tests/core/binary/rows.h"

namespace sdm::test {

// The textbook memory, written straight from the formulas. It takes only its addresses and
// settings from the memory under test.
class Reference {
 public:
  explicit Reference(const BinaryMemory& memory)
      : config_(memory.config()),
        counters_(config_.locations, std::vector<int64_t>(config_.data_bits)),
        writes_(config_.locations),
        ones_(config_.data_bits) {
    for (uint32_t i = 0; i < config_.locations; ++i) addresses_.push_back(AddressOf(memory, i));
  }

  const std::vector<int64_t>& counters(uint32_t location) const { return counters_[location]; }

  std::vector<Hit> Within(const Bits& cue, const Bits& known, int radius) const {
    std::vector<Hit> hits;
    for (uint32_t i = 0; i < config_.locations; ++i) {
      int distance = 0;
      for (size_t j = 0; j < cue.size(); ++j) distance += (cue[j] ^ addresses_[i][j]) & known[j];
      if (distance <= radius) hits.push_back({i, distance});
    }
    return hits;
  }

  std::vector<uint32_t> Select(const Bits& cue) const {
    const bool by_radius = config_.nearest == 0;
    std::vector<Hit> hits =
        Within(cue, Bits(cue.size(), 1), by_radius ? config_.radius : config_.address_bits);
    if (!by_radius) {
      std::ranges::stable_sort(hits, {}, &Hit::distance);
      hits.resize(config_.nearest);
    }
    std::vector<uint32_t> selected(hits.size());
    std::ranges::transform(hits, selected.begin(), &Hit::location);
    std::ranges::sort(selected);
    return selected;
  }

  void Write(const Bits& address, const Bits& data, int64_t times = 1) {
    const std::vector<uint32_t> selected = Select(address);
    for (size_t j = 0; j < data.size(); ++j) {
      const int64_t step = data[j] != 0 ? times : -times;
      ones_[j] += data[j] * times;
      if (config_.writes == WriteMode::kCorrect) {
        int64_t sum = 0;
        for (const uint32_t i : selected) sum += counters_[i][j];
        if (step * sum > std::ssize(selected)) continue;
      }
      for (const uint32_t i : selected) counters_[i][j] += step;
    }
    for (const uint32_t i : selected) writes_[i] += times;
    rows_ += times;
  }

  std::vector<double> Sums(const Bits& cue, ReadRule rule) const {
    if (rule == ReadRule::kCentred) return CentredSums(cue);
    std::vector<double> sums(config_.data_bits);
    for (const uint32_t i : Written(cue)) {
      const auto n = static_cast<double>(writes_[i]);
      double all_ones = 0;
      for (size_t j = 0; j < sums.size(); ++j) all_ones += Ones(i, j);
      const double density = (all_ones + n) / (n * (config_.data_bits + 2));
      for (size_t j = 0; j < sums.size(); ++j) {
        if (rule == ReadRule::kSum) sums[j] += static_cast<double>(counters_[i][j]);
        if (rule == ReadRule::kRogers) sums[j] += RogersVote(Ones(i, j) / n, j);
        if (rule == ReadRule::kLogOdds) {
          sums[j] += Logit((Ones(i, j) + density / 2) / (n + 0.5)) - Logit(density);
        }
      }
    }
    return sums;
  }

  std::vector<double> Probabilities(const Bits& cue) const {
    const std::vector<uint32_t> written = Written(cue);
    std::vector<double> mean(config_.data_bits);
    for (const uint32_t i : written) {
      for (size_t j = 0; j < mean.size(); ++j) {
        mean[j] += Ones(i, j) / static_cast<double>(writes_[i] * std::ssize(written));
      }
    }
    return mean;
  }

  std::vector<uint32_t> Written(const Bits& cue) const {
    std::vector<uint32_t> selected = Select(cue);
    std::erase_if(selected, [&](uint32_t i) { return writes_[i] == 0; });
    return selected;
  }

 private:
  // For a memory so small that the sample is all of it.
  std::vector<double> CentredSums(const Bits& cue) const {
    const size_t bits = config_.data_bits;
    std::vector<double> written;
    std::vector<double> mean(bits);
    double scale = 0;
    for (uint32_t i = 0; i < config_.locations; ++i) {
      if (writes_[i] == 0) continue;
      const double n = written.emplace_back(writes_[i]);
      const double factor = std::floor((1 << 20) / n);
      for (size_t j = 0; j < bits; ++j) mean[j] += factor * static_cast<double>(counters_[i][j]);
      scale += factor * n;
    }
    for (double& value : mean) value /= std::max(1.0, scale);
    std::ranges::sort(written);
    const auto quantile = [&](double share) {
      return written[static_cast<size_t>(std::ceil(share * std::ssize(written))) - 1];
    };
    const double cap = 2 * quantile(0.5) + 1;
    const double top =
        1 - std::clamp(2 * config_.ExpectedSelected().value() / std::ssize(written), 0.01, 0.5);
    double load = 0;
    double first_moment = 0;
    double second_moment = 0;
    for (const double n : written) {
      load += std::min(n, cap) / config_.locations;
      first_moment += std::min(n, quantile(top) + 1);
      second_moment += std::pow(std::min(n, quantile(top) + 1), 2);
    }
    const double crowding =
        std::max(0.0, second_moment / first_moment - 1 - first_moment / config_.locations);

    std::vector<double> sums(bits);
    double weights = 0;
    double most = 0;
    for (const uint32_t i : Written(cue)) {
      const double weight = std::min(1.0, cap / static_cast<double>(writes_[i]));
      for (size_t j = 0; j < bits; ++j) sums[j] += weight * static_cast<double>(counters_[i][j]);
      weights += weight;
      most += 0.92 * weight * static_cast<double>(writes_[i]);
    }
    const double even =
        std::min(most, load * (weights + std::ssize(Select(cue)) - std::ssize(Written(cue))));
    const double all = std::accumulate(mean.begin(), mean.end(), 0.0);
    for (size_t j = 0; j < bits; ++j) {
      const double others = bits == 1 ? 0 : (all - mean[j]) / (bits - 1.0);
      const double shared = others * mean[j] <= 0                  ? 0
                            : std::abs(others) < std::abs(mean[j]) ? others
                                                                   : mean[j];
      sums[j] -= even * mean[j] + std::min(most - even, weights * crowding) * shared;
    }
    return sums;
  }

  static double Logit(double p) { return std::log(p / (1 - p)); }
  double Ones(uint32_t i, size_t j) const {
    return static_cast<double>(writes_[i] + counters_[i][j]) / 2;
  }
  double RogersVote(double p, size_t j) const {
    const double prior = static_cast<double>(ones_[j]) / static_cast<double>(rows_);
    const bool constant = prior == 0 || prior == 1;
    const bool for_one = constant ? prior == 1 : p >= prior;
    const double signal = constant ? 1 : for_one ? (p - prior) / (1 - prior) : (prior - p) / prior;
    const double r = std::min(signal, 0.999);
    return (for_one ? 1 : -1) * r / ((1 - r) * (1 - r));
  }

  BinaryConfig config_;
  Rows addresses_;
  std::vector<std::vector<int64_t>> counters_;
  std::vector<int64_t> writes_;
  std::vector<int64_t> ones_;
  int64_t rows_ = 0;
};

}  // namespace sdm::test
