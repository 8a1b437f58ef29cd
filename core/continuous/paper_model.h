#pragma once

#include <cstdint>
#include <vector>

#include "core/base/thread_pool.h"
#include "core/continuous/types/config.h"
#include "core/continuous/types/model.h"

namespace sdm {

// Grebeníček's self-organizing SDM. With d_j the distance from address p to location j:
//
//   P_j = exp(-d_j² / λ) / Σ_k exp(-d_k² / λ)
//   write:  w_j += P_j / n_j · (p - w_j);   n_j += P_j;   m_j += β · P_j · (m - m_j)
//   read:   Σ_j P_j · m_j
class PaperModel final : public ContinuousModel {
 public:
  PaperModel(const ContinuousConfig& config, ThreadPool& pool);

  static size_t Bytes(const ContinuousConfig& config);
  // Roughly the nanoseconds that a row takes.
  static size_t RowCost(const ContinuousConfig& config);

  // The schedule starts with the next row.
  void SetTemperature(const TemperatureSchedule& schedule);
  double temperature() const { return schedule_.After(scheduled_rows_); }

  // For addresses that are history: a column's units have changed, so that what was v is now
  // v · factor + shift. Locations that have won no row yet keep their random addresses.
  void ChangeUnits(size_t column, double factor, double shift);

  void Write(std::span<const double> address, std::span<const double> data) override;
  double Read(std::span<const double> address, std::span<double> data) const override;
  void ReadRows(std::span<const double> addresses, std::span<double> data,
                std::span<double> distances) const override;
  size_t size() const override { return config_.locations; }
  double GetLocation(size_t index, std::span<double> address,
                     std::span<double> data) const override;
  void Save(StateWriter& out) const override;
  void Load(StateReader& in) override;

 private:
  // A run of locations, each a column of these matrices, so that vectors run across locations.
  struct Shard {
    size_t first;
    std::vector<double> addresses;  // w
    std::vector<double> data;       // m
    std::vector<double> counts;     // n
  };

  // The competitions for some addresses. Each shard's part has a row for each address.
  struct Competition {
    size_t addresses;
    std::vector<double> weights;  // The numerators of P_j.
    std::vector<double> totals;   // Their sums.
    std::vector<double> distances;

    std::span<double> Part(const Shard& shard) {
      return std::span(weights).subspan(shard.first * addresses, shard.counts.size() * addresses);
    }
    std::span<double> Row(const Shard& shard, size_t address) {
      return RowOf(Part(shard), shard.counts.size(), address);
    }
  };

  void ForEachShard(absl::FunctionRef<void(size_t)> task) const;
  Competition Compete(std::span<const double> addresses, bool with_distances) const;
  // While the weights are still d_j².
  double DistanceToWinners(Competition& competition, size_t address) const;

  const ContinuousConfig config_;
  ThreadPool& pool_;
  std::vector<Shard> shards_;
  TemperatureSchedule schedule_;
  uint64_t scheduled_rows_ = 0;
  uint64_t rows_ = 0;
};

}  // namespace sdm
