#include "core/table/explain.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <functional>
#include <map>
#include <numeric>

#include "core/base/random.h"

namespace sdm::table {
namespace {

constexpr uint64_t kExplainStream = 0x6578706c61696e;
constexpr size_t kRanges = 5;
constexpr size_t kMaxCategoriesShown = 8;

// Fewer for a wide table or many classes, to bound the time.
size_t ProbeCount(size_t fields, size_t outputs) {
  constexpr size_t kBudget = 1 << 17;
  return std::clamp<size_t>(kBudget / (fields * outputs + 1), 128, 2048) / kBlockRows * kBlockRows;
}

// A sampled row, and what the memory makes of it.
struct Probe {
  std::vector<double> address;
  double label = 0;
  std::vector<double> values;
  size_t donor = 0;  // The probe that lends it a field.
};

// The probes that share a category or a range, and how their predictions shift.
struct Group {
  double low = 0;
  double high = 0;
  size_t probes = 0;
  std::vector<double> shift;
};

class Explainer {
 public:
  Explainer(const Encoder& encoder, const Learner& learner) : encoder_(encoder), learner_(learner) {
    DrawProbes();
    ReadProbes(
        [](const Probe&, std::vector<double>&) {},
        [&](size_t probe, const Reading& reading) { probes_[probe].values = reading.values; });
  }

  FieldImportance Explain(size_t field) const {
    const std::vector<double> cuts = Cuts(field);
    std::map<double, Group> groups;
    double growth = 0;
    const auto swap_field = [&](const Probe& probe, std::vector<double>& address) {
      address[field] = probes_[probe.donor].address[field];
    };
    ReadProbes(swap_field, [&](size_t index, const Reading& shuffled) {
      const Probe& probe = probes_[index];
      growth += Loss(shuffled.values, probe.label) - Loss(probe.values, probe.label);
      const double value = probe.address[field];
      const bool in_range = !cuts.empty() && value != kMissing;
      Group& group = groups[in_range ? *std::ranges::lower_bound(cuts, value) : value];
      group.low = group.probes == 0 ? value : std::min(group.low, value);
      group.high = group.probes == 0 ? value : std::max(group.high, value);
      ++group.probes;
      group.shift.resize(probe.values.size());
      for (size_t i = 0; i < group.shift.size(); ++i) {
        group.shift[i] += probe.values[i] - shuffled.values[i];
      }
    });
    const Field& about = encoder_.fields()[field];
    return {.column = about.column,
            .aspect = about.aspect,
            .importance = std::fmax(growth / probes_.size(), 0),
            .values = Effects(about, groups)};
  }

 private:
  void DrawProbes() {
    const RowSample& sample = learner_.sample();
    const std::vector<Field>& fields = encoder_.fields();
    probes_.resize(ProbeCount(fields.size(), learner_.outputs()));
    Random random(encoder_.schema().seed, kExplainStream);
    for (size_t i = 0; i < probes_.size(); ++i) {
      Probe& probe = probes_[i];
      const size_t row = i * sample.size() / probes_.size();
      sample.GetAddress(row, probe.address);
      probe.label = sample.label(row);
      probe.donor = i;
      std::swap(probe.donor, probes_[random.Below(i + 1)].donor);
      // A category that only this row had was learned by heart, and would make an id look useful.
      for (size_t field = 0; field < fields.size(); ++field) {
        double& value = probe.address[field];
        if (fields[field].kind == Field::Kind::kCategory && value >= 0 &&
            fields[field].categories[static_cast<size_t>(value)].rows < 2) {
          value = kUnseen;
        }
      }
    }
  }

  void ReadProbes(absl::FunctionRef<void(const Probe&, std::vector<double>&)> change,
                  absl::FunctionRef<void(size_t, const Reading&)> take) const {
    Block block;
    Reading reading;
    for (size_t first = 0; first < probes_.size(); first += kBlockRows) {
      for (size_t row = 0; row < kBlockRows; ++row) {
        block.addresses[row] = probes_[first + row].address;
        change(probes_[first + row], block.addresses[row]);
      }
      learner_.locations().Match(block);
      for (size_t row = 0; row < kBlockRows; ++row) {
        learner_.Read(encoder_, block, row, reading);
        take(first + row, reading);
      }
    }
  }

  double Loss(const std::vector<double>& values, double label) const {
    // The floor keeps a few sure misses from deciding the ranking.
    constexpr double kMinProbability = 1e-4;
    if (learner_.is_number()) return std::abs(values[0] - label);
    return -std::log(std::max(values[static_cast<size_t>(label)], kMinProbability));
  }

  // The upper ends of ranges with equal shares of the rows. None if each value stands alone.
  std::vector<double> Cuts(size_t field) const {
    if (encoder_.fields()[field].kind == Field::Kind::kCategory) return {};
    std::vector<double> values;
    for (const Probe& probe : probes_) {
      if (probe.address[field] != kMissing) values.push_back(probe.address[field]);
    }
    std::ranges::sort(values);
    std::vector<double> cuts;
    for (size_t i = 1; i <= kRanges && !values.empty(); ++i) {
      cuts.push_back(values[(values.size() - 1) * i / kRanges]);
    }
    const auto distinct = std::ranges::unique(values).begin() - values.begin();
    return static_cast<size_t>(distinct) > kMaxCategoriesShown ? cuts : std::vector<double>();
  }

  std::vector<ValueEffect> Effects(const Field& field,
                                   const std::map<double, Group>& groups) const {
    const bool is_category = field.kind == Field::Kind::kCategory;
    std::vector<ValueEffect> effects;
    for (const auto& [key, group] : groups) {
      if (is_category && key == kUnseen) continue;
      const auto top = std::ranges::max_element(group.shift);
      ValueEffect& effect = effects.emplace_back(
          ValueEffect{.row_share = static_cast<double>(group.probes) / probes_.size(),
                      .favoured_class = static_cast<uint32_t>(top - group.shift.begin()),
                      .effect = std::isfinite(*top) ? *top / group.probes : 0});
      if (key == kMissing) {
        effect.kind = ValueEffect::Kind::kMissingCell;
      } else if (is_category) {
        effect.kind = ValueEffect::Kind::kCategory;
        effect.category = field.names.names()[static_cast<size_t>(key)];
      } else {
        effect.low = group.low;
        effect.high = group.high;
      }
    }
    if (is_category) {
      // Weighed by the rows behind it, so that a rare category's chance effect does not lead.
      std::ranges::stable_sort(effects, std::greater(), [](const ValueEffect& value) {
        return std::abs(value.effect) * std::sqrt(value.row_share);
      });
      effects.resize(std::min(effects.size(), kMaxCategoriesShown));
    }
    return effects;
  }

  const Encoder& encoder_;
  const Learner& learner_;
  std::vector<Probe> probes_;
};

}  // namespace

absl::StatusOr<std::vector<FieldImportance>> Explain(const Encoder& encoder, const Learner& learner,
                                                     ThreadPool& pool,
                                                     const IsCancelled& is_cancelled) {
  const Explainer explainer(encoder, learner);
  std::vector<FieldImportance> fields(encoder.fields().size());
  std::atomic<bool> cancelled = false;
  pool.ParallelFor(fields.size(), [&](size_t field) {
    if (cancelled || is_cancelled()) {
      cancelled = true;
    } else {
      fields[field] = explainer.Explain(field);
    }
  });
  if (cancelled) return absl::CancelledError("the explanation was cancelled");
  std::ranges::stable_sort(fields, std::greater(), &FieldImportance::importance);
  return fields;
}

}  // namespace sdm::table
