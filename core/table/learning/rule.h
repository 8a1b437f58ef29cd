#pragma once

#include <array>
#include <cmath>
#include <cstddef>
#include <memory>
#include <span>

#include "core/base/state_io.h"
#include "core/table/learning/kernels.h"
#include "core/table/types/address.h"
#include "core/table/types/config.h"

namespace sdm::table {

// What a row should have been read as.
struct Target {
  double value;  // A class's index, or a number less the labels' origin.
  // For a number, the error beyond which a row counts for less and less; 0 for none.
  double outlier_error = 0;

  // The error of a number's prediction. An outlier's grows only as a logarithm, and a wild one's
  // shrinks again, so that a run of them moves the weights little.
  float ErrorOf(float prediction) const {
    constexpr double kWild = 8;
    const double error = value - prediction;
    if (outlier_error == 0 || std::abs(error) <= outlier_error) return static_cast<float>(error);
    const double excess = std::abs(error / outlier_error);
    const double size =
        excess < kWild ? 1 + std::log(excess) : (1 + std::log(kWild)) * kWild / excess;
    return static_cast<float>(std::copysign(outlier_error * size, error));
  }
};

// What locations add up to for one output. The tally of a selection is the sum of its parts'.
using Tally = std::array<double, kPaces>;

enum class Pass {
  kFirst,
  kLate,  // A row's first pass, long after its time.
  kRehearsal,
};

// What the locations store, and how it is written and read. There is one output for each class, or
// one for a number.
class Rule {
 public:
  virtual ~Rule() = default;

  // Sizes only grow. New locations are empty.
  virtual void Resize(size_t locations, size_t outputs) = 0;
  virtual size_t Bytes(size_t locations, size_t outputs) const = 0;

  // Sets the tally of each output.
  virtual void Sum(const Selection& selection, std::span<Tally> tallies) const = 0;
  // The first votes on an output.
  virtual PerPace ToVotes(const Tally& tally) const = 0;
  // Leaves each output's error before the write in `errors`.
  virtual void Write(const Selection& selection, Target target, Pass pass,
                     std::span<float> errors) = 0;

  // How much a box adds to what is read, given its activation and the share of rows in it.
  virtual double Fitness(size_t location, float activation, float share) const = 0;
  // Empties a box. Its mean part in a read moves to location 0, whose activation is `mean_part`
  // times less than the box's mean one.
  virtual void Clear(size_t location, float mean_part) = 0;

  virtual void Save(StateWriter& out) const = 0;
  // Into a rule that has been resized.
  virtual void Load(StateReader& in) = 0;
};

// Each location has a weight for each output, and a write steps the selected weights against the
// error of their sum. `type` is kClasses or kNumber.
std::unique_ptr<Rule> MakeGradientRule(LabelType type);

// Each location counts its classes, and votes by how far they are from the whole memory's.
std::unique_ptr<Rule> MakeRogersRule();

// Storage for locations grows in steps, so that a new category seldom moves it.
inline size_t AllocatedLocations(size_t locations) { return (locations + 255) / 256 * 256; }

}  // namespace sdm::table
