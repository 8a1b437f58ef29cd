#include "core/continuous/paper_model.h"

#include <algorithm>
#include <cmath>

#include "core/base/random.h"
#include "core/continuous/kernels/real_kernels.h"
#include "core/continuous/types/real_rows.h"

namespace sdm {
namespace {

constexpr size_t kShardLocations = 512;
// Below this cost of a row, waking other threads takes longer than the work.
constexpr size_t kParallelRowCost = 200'000;
// The paper cools from 1 to 0.01 and does not say how fast.
constexpr uint64_t kDefaultRowsPerLocation = 40;
constexpr uint64_t kAddressStream = 0x50415045;

}  // namespace

PaperModel::PaperModel(const ContinuousConfig& config, ThreadPool& pool)
    : config_(config),
      pool_(pool),
      schedule_{.from = 1, .to = 0.01, .rows = kDefaultRowsPerLocation * config.locations} {
  for (size_t first = 0; first < config.locations; first += kShardLocations) {
    const size_t count = std::min(kShardLocations, config.locations - first);
    Shard& shard = shards_.emplace_back(Shard{
        .first = first,
        .addresses = std::vector<double>(count * config.address_width),
        .data = std::vector<double>(count * config.data_width),
        .counts = std::vector<double>(count, 1.0),
    });
    for (size_t j = 0; j < count; ++j) {
      Random random(config.seed, kAddressStream, first + j);
      for (size_t i = 0; i < config.address_width; ++i) {
        shard.addresses[i * count + j] = 2 * random.Unit() - 1;
      }
    }
  }
}

size_t PaperModel::Bytes(const ContinuousConfig& config) {
  return config.locations * (config.address_width + config.data_width + 2) * sizeof(double);
}

size_t PaperModel::RowCost(const ContinuousConfig& config) {
  return 500 + config.locations * (config.address_width + config.data_width + 8);
}

void PaperModel::SetTemperature(const TemperatureSchedule& schedule) {
  schedule_ = schedule;
  scheduled_rows_ = 0;
}

void PaperModel::ChangeUnits(size_t column, double factor, double shift) {
  for (Shard& shard : shards_) {
    const size_t count = shard.counts.size();
    for (size_t j = 0; j < count; ++j) {
      double& datum = shard.data[column * count + j];
      datum = datum * factor + shift;
      if (shard.counts[j] < 2) continue;
      for (size_t i = column; i < config_.address_width; i += config_.data_width) {
        double& coordinate = shard.addresses[i * count + j];
        coordinate = coordinate * factor + shift;
      }
    }
  }
}

void PaperModel::ForEachShard(absl::FunctionRef<void(size_t)> task) const {
  const size_t parts = std::clamp<size_t>(RowCost(config_) * 2 / kParallelRowCost, 1,
                                          std::min(pool_.threads(), shards_.size()));
  pool_.ParallelFor(parts, [&](size_t part) {
    const size_t end = shards_.size() * (part + 1) / parts;
    for (size_t s = shards_.size() * part / parts; s < end; ++s) task(s);
  });
}

PaperModel::Competition PaperModel::Compete(std::span<const double> addresses,
                                            bool with_distances) const {
  const size_t count = addresses.size() / config_.address_width;
  Competition competition{.addresses = count,
                          .weights = std::vector<double>(count * config_.locations),
                          .totals = std::vector<double>(count)};
  std::vector<double> by_shard(shards_.size() * count);
  ForEachShard([&](size_t s) {
    real::ColumnDistances(shards_[s].addresses.data(), shards_[s].counts.size(), addresses,
                          competition.Part(shards_[s]), RowOf<double>(by_shard, count, s));
  });
  std::vector<double> least(by_shard.begin(), by_shard.begin() + count);
  for (size_t i = count; i < by_shard.size(); ++i) {
    least[i % count] = std::min(least[i % count], by_shard[i]);
  }
  for (size_t i = 0; i < count && with_distances; ++i) {
    competition.distances.push_back(DistanceToWinners(competition, i));
  }

  const double lambda = temperature();
  ForEachShard([&](size_t s) {
    for (size_t i = 0; i < count; ++i) {
      by_shard[s * count + i] = real::Boltzmann(competition.Row(shards_[s], i), least[i], lambda);
    }
  });
  for (size_t i = 0; i < by_shard.size(); ++i) competition.totals[i % count] += by_shard[i];
  return competition;
}

// A location that still lies where it was drawn says nothing of what was learned.
double PaperModel::DistanceToWinners(Competition& competition, size_t address) const {
  const double enough = 1 + std::min(1.0, 0.5 * rows_ / config_.locations);
  double least = config_.address_width * 4 * kMaxMagnitude * kMaxMagnitude;
  for (const Shard& shard : shards_) {
    const std::span<const double> squares = competition.Row(shard, address);
    for (size_t j = 0; j < squares.size(); ++j) {
      if (squares[j] < least && shard.counts[j] >= enough) least = squares[j];
    }
  }
  return std::sqrt(least / config_.address_width);
}

void PaperModel::Write(std::span<const double> address, std::span<const double> data) {
  Competition competition = Compete(address, /*with_distances=*/false);
  const double share = 1 / competition.totals[0];
  ForEachShard([&](size_t s) {
    Shard& shard = shards_[s];
    const std::span<double> rates = competition.Part(shard);
    double address_rates[kShardLocations];
    for (size_t j = 0; j < rates.size(); ++j) {
      const double p = rates[j] * share;
      address_rates[j] = p / shard.counts[j];
      shard.counts[j] += p;
      rates[j] = config_.gain * p;
    }
    real::MoveColumns(address, {address_rates, rates.size()}, shard.addresses.data());
    real::MoveColumns(data, rates, shard.data.data());
  });
  ++scheduled_rows_;
  ++rows_;
}

double PaperModel::Read(std::span<const double> address, std::span<double> data) const {
  double distance = 0;
  ReadRows(address, data, {&distance, 1});
  return distance;
}

void PaperModel::ReadRows(std::span<const double> addresses, std::span<double> data,
                          std::span<double> distances) const {
  const size_t width = config_.data_width;
  Competition competition = Compete(addresses, /*with_distances=*/true);
  std::ranges::copy(competition.distances, distances.begin());
  std::vector<double> sums(shards_.size() * data.size());
  ForEachShard([&](size_t s) {
    for (size_t i = 0; i < distances.size(); ++i) {
      real::MultiplyRows(shards_[s].data.data(), competition.Row(shards_[s], i),
                         RowOf<double>(sums, width, s * distances.size() + i));
    }
  });
  std::ranges::fill(data, 0.0);
  real::AddWeightedRows(sums.data(), std::vector(shards_.size(), 1.0), data);
  for (size_t i = 0; i < data.size(); ++i)
    data[i] = Bounded(data[i] / competition.totals[i / width]);
}

double PaperModel::GetLocation(size_t index, std::span<double> address,
                               std::span<double> data) const {
  const Shard& shard = shards_[index / kShardLocations];
  const size_t j = index - shard.first;
  const size_t count = shard.counts.size();
  for (size_t i = 0; i < address.size(); ++i) address[i] = shard.addresses[i * count + j];
  for (size_t i = 0; i < data.size(); ++i) data[i] = shard.data[i * count + j];
  return shard.counts[j] - 1;
}

void PaperModel::Save(StateWriter& out) const {
  out.Put<double>(schedule_.from);
  out.Put<double>(schedule_.to);
  out.Put<uint64_t>(schedule_.rows);
  out.Put<uint64_t>(scheduled_rows_);
  out.Put<uint64_t>(rows_);
  for (const Shard& shard : shards_) {
    out.PutArray<double>(shard.addresses);
    out.PutArray<double>(shard.data);
    out.PutArray<double>(shard.counts);
  }
}

void PaperModel::Load(StateReader& in) {
  schedule_.from = in.Get<double>();
  schedule_.to = in.Get<double>();
  schedule_.rows = in.Get<uint64_t>();
  in.Require(schedule_.Check().ok(), "the temperature is out of range");
  scheduled_rows_ = in.Get<uint64_t>();
  rows_ = in.Get<uint64_t>();
  // Rounding can take a value just past the ones that it moved between.
  constexpr double kLimit = 2 * kMaxMagnitude;
  for (Shard& shard : shards_) {
    LoadReals(in, shard.addresses, -kLimit, kLimit);
    LoadReals(in, shard.data, -kLimit, kLimit);
    LoadReals(in, shard.counts, 1);
  }
}

}  // namespace sdm
