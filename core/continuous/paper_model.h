#pragma once

#include <cstdint>
#include <vector>

#include "core/base/thread_pool.h"
#include "core/continuous/config.h"
#include "core/continuous/model.h"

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

    std::span<double> PartOf(std::span<double> all) const {
      return all.subspan(first, counts.size());
    }
  };

  void ForEachShard(absl::FunctionRef<void(size_t)> task) const;
  // Sets `squares` to d_j², and returns the least.
  double Measure(std::span<const double> address, std::span<double> squares) const;
  // Turns d_j² into the numerators of P_j, and returns their sum.
  double Compete(std::span<double> squares, double least) const;
  double LeastAmongWinners(std::span<double> squares) const;

  const ContinuousConfig config_;
  ThreadPool& pool_;
  std::vector<Shard> shards_;
  TemperatureSchedule schedule_;
  uint64_t scheduled_rows_ = 0;
  uint64_t rows_ = 0;
};

}  // namespace sdm
