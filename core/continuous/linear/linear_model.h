#pragma once

#include <cstdint>
#include <memory>

#include "core/continuous/linear/candidate_errors.h"
#include "core/continuous/linear/free_run.h"
#include "core/continuous/linear/global_map.h"
#include "core/continuous/linear/local_fit.h"
#include "core/continuous/linear/location_table.h"
#include "core/continuous/linear/usual_ranges.h"
#include "core/continuous/types/model.h"

namespace sdm {

// The default model. A read selects the nearest locations, and fits a small affine map to what one
// global affine map leaves over of their data. The right ridge for that map depends on the noise,
// so several are tried on the rows as they are written, and reads follow those that did best. The
// map is made at each read, since one for each location would take 15,000 values at 62 channels and
// a history of 4.
//
// A row with a wild value shapes nothing. Unless it is from a sequence it gets a free location, so
// that it can be recalled.
//
// It has no randomness, and its answers do not depend on the units of any column.
class LinearModel final : public ContinuousModel {
 public:
  LinearModel(const ContinuousConfig& config, ThreadPool& pool);

  static size_t Bytes(const ContinuousConfig& config);
  // Roughly the nanoseconds that a row takes.
  static size_t RowCost(const ContinuousConfig& config);

  void Write(std::span<const double> address, std::span<const double> data) override;
  double Read(std::span<const double> address, std::span<double> data) const override;
  double ReadInRollout(std::span<double> address, std::span<double> data) const override;
  size_t size() const override { return table_.size(); }
  double GetLocation(size_t index, std::span<double> address,
                     std::span<double> data) const override;
  void Save(StateWriter& out) const override;
  void Load(StateReader& in) override;

  // Version 1 did not know wild values, so its locations are all taken as usual.
  void LoadVersion1(StateReader& in);
  // The first rows could not be judged as they came. If some were wild, this gives a model that has
  // learned the others first, and so sets those aside. Otherwise it gives null.
  std::unique_ptr<LinearModel> RelearnIfWild(const ContinuousConfig& config,
                                             ThreadPool& pool) const;

  uint64_t wild_rows() const { return wild_rows_; }
  const UsualRanges& usual() const { return usual_; }

 private:
  // The locations to answer from, without wild ones that would spoil the answer.
  std::vector<Neighbour> Select(std::span<const double> address) const;
  void SetAside(std::span<const double> row);
  void Learn(std::span<const double> address, std::span<const double> data);
  void TryCandidates(const LocalFit& fit, std::span<const double> truth);
  double Distance(const LocalFit& fit) const;
  void WeighColumnsByPredictability();
  void Predict(const LocalFit& fit, size_t candidate, std::span<double> data) const;

  const bool addresses_are_history_;
  const size_t address_width_;
  const size_t data_width_;
  uint64_t rows_ = 0;
  double usual_distance_ = 0;  // From a new row to its nearest location, of late.
  LocationTable table_;
  GlobalMap global_;
  FreeRun free_run_;
  CandidateErrors candidate_errors_;
  UsualRanges usual_;  // Of the address, and then of the data.
  uint64_t wild_rows_ = 0;
  std::vector<double> held_;  // The wild rows without a location since the last usual one.
};

}  // namespace sdm
