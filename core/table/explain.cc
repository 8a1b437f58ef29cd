#include "core/table/explain.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <functional>
#include <iterator>
#include <map>
#include <numeric>
#include <set>

#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "core/base/random.h"
#include "core/table/encoding/terms.h"

namespace sdm::table {
namespace {

constexpr uint64_t kExplainStream = 0x6578706c61696e;
constexpr size_t kRanges = 5;
constexpr size_t kMaxCategoriesShown = 8;
constexpr size_t kMaxWordsShown = 20;
// With more fields, one of them hardly changes a row's nearest rows, and finding those takes long.
constexpr size_t kMaxFieldsToFindNeighbours = 32;

// Fewer for a wide table or many classes, to bound the time.
size_t ProbeCount(size_t fields, size_t outputs) {
  constexpr size_t kBudget = 1 << 17;
  return std::clamp<size_t>(kBudget / (fields * outputs + 1), 128, 2048);
}

// A sampled row, and what the memory makes of it.
struct Probe {
  size_t row = 0;
  std::vector<double> address;
  double label = 0;
  std::vector<Tally> tallies;  // By output.
  std::vector<Votes> votes;
  Range range;
  std::vector<double> values;
  size_t donor = 0;  // The probe that lends it a field.
};

// The probes that share a category or a range, and how their predictions shift.
struct Group {
  double low = 0;
  double high = 0;
  size_t probes = 0;
  std::vector<double> shift;

  void Add(const std::vector<double>& with, const std::vector<double>& without) {
    ++probes;
    shift.resize(with.size());
    for (size_t i = 0; i < shift.size(); ++i) shift[i] += with[i] - without[i];
  }
  ValueEffect Effect(size_t all_probes) const {
    const auto top = std::ranges::max_element(shift);
    return {.row_share = static_cast<double>(probes) / all_probes,
            .favoured_class = static_cast<uint32_t>(top - shift.begin()),
            .effect = std::isfinite(*top) ? *top / probes : 0};
  }
};

// Weighed by the rows behind it, so that a rare value's chance effect does not lead.
void KeepMostTelling(size_t count, std::vector<ValueEffect>& effects) {
  std::ranges::stable_sort(effects, std::greater(), [](const ValueEffect& value) {
    return std::abs(value.effect) * std::sqrt(value.row_share);
  });
  effects.resize(std::min(effects.size(), count));
}

// Sets `out` to location 0 and the entries of `a` that `b` lacks. Their rows differ in one field.
void Difference(const Selection& a, const Selection& b, Selection& out) {
  using Entries = std::span<const Selection::Entry>;
  const auto part = [](const Selection& whole, size_t first, size_t end) {
    return Entries(whole.entries).subspan(first, end - first);
  };
  // The other fields' entries are the same, before and after those of the one.
  const auto add_middle = [&](Entries own, Entries other) {
    const auto same = [](const Selection::Entry& x, const Selection::Entry& y) {
      return x.location == y.location && x.activation == y.activation;
    };
    const auto [first, other_first] = std::ranges::mismatch(own, other, same);
    const auto last = std::mismatch(own.rbegin(), std::reverse_iterator(first), other.rbegin(),
                                    std::reverse_iterator(other_first), same);
    out.entries.insert(out.entries.end(), first, last.first.base());
  };
  out.entries = {a.entries[0]};
  std::ranges::set_difference(part(a, 1, a.boxes), part(b, 1, b.boxes),
                              std::back_inserter(out.entries), {}, &Selection::Entry::location,
                              &Selection::Entry::location);
  out.boxes = out.entries.size();
  add_middle(part(a, a.boxes, a.boxes_and_categories), part(b, b.boxes, b.boxes_and_categories));
  out.boxes_and_categories = out.entries.size();
  add_middle(part(a, a.boxes_and_categories, a.entries.size()),
             part(b, b.boxes_and_categories, b.entries.size()));
}

class Explainer {
 public:
  Explainer(const Encoder& encoder, const Learner& learner) : encoder_(encoder), learner_(learner) {
    DrawProbes();
    ReadProbes();
  }

  FieldImportance Explain(size_t field) const {
    if (const size_t fields = encoder_.fields().size(); field >= fields) {
      return ExplainText(encoder_.text_columns()[field - fields]);
    }
    const std::vector<double> cuts = Cuts(field);
    std::map<double, Group> groups;
    double growth = 0;
    ReadShuffled(field, [&](const Probe& probe, const Reading& shuffled) {
      growth += Loss(shuffled.values, probe.label) - Loss(probe.values, probe.label);
      const double value = probe.address[field];
      const bool in_range = !cuts.empty() && value != kMissing;
      Group& group = groups[in_range ? *std::ranges::lower_bound(cuts, value) : value];
      group.low = group.probes == 0 ? value : std::min(group.low, value);
      group.high = group.probes == 0 ? value : std::max(group.high, value);
      group.Add(probe.values, shuffled.values);
    });
    const Field& about = encoder_.fields()[field];
    return {.column = about.column,
            .aspect = about.aspect,
            .importance = std::fmax(growth / probes_.size(), 0),
            .values = Effects(about, groups)};
  }

 private:
  absl::string_view WordsOf(const Probe& probe) const { return learner_.sample().words(probe.row); }

  void ReadWithText(const Probe& probe, uint32_t column, absl::string_view text,
                    Reading& reading) const {
    reading.votes = probe.votes;
    reading.range = probe.range;
    learner_.ReadWords(WithText(WordsOf(probe), column, text), reading);
    learner_.Decide(probe.tallies, reading);
  }

  // A word's effect is how far the prediction moves when it is left out.
  FieldImportance ExplainText(uint32_t column) const {
    constexpr size_t kMaxBytesRead = 4 << 20;
    std::map<absl::string_view, Group> groups;
    Reading reading;
    double growth = 0;
    size_t bytes = 0;
    size_t tried = 0;  // The probes whose words were left out.
    for (const Probe& probe : probes_) {
      ReadWithText(probe, column, TextOf(WordsOf(probes_[probe.donor]), column), reading);
      growth += Loss(reading.values, probe.label) - Loss(probe.values, probe.label);
      if (bytes > kMaxBytesRead / (1 + learner_.outputs() / 64)) continue;
      ++tried;
      const std::vector<absl::string_view> words =
          absl::StrSplit(TextOf(WordsOf(probe), column), ' ', absl::SkipEmpty());
      for (const absl::string_view word : std::set(words.begin(), words.end())) {
        std::vector<absl::string_view> others = words;
        std::erase(others, word);
        ReadWithText(probe, column, absl::StrJoin(others, " "), reading);
        groups[word].Add(probe.values, reading.values);
        bytes += WordsOf(probe).size();
      }
    }
    std::vector<ValueEffect> effects;
    for (const auto& [word, group] : groups) {
      if (word.size() > kMaxTextBytes) continue;
      ValueEffect& effect = effects.emplace_back(group.Effect(tried));
      effect.kind = ValueEffect::Kind::kWord;
      effect.category = std::string(word);
    }
    KeepMostTelling(kMaxWordsShown, effects);
    return {.column = column,
            .importance = std::fmax(growth / probes_.size(), 0),
            .values = std::move(effects)};
  }

  void DrawProbes() {
    const RowSample& sample = learner_.sample();
    // No weight was fitted to these, so they show a column of noise for what it is.
    constexpr size_t kLeastHeldRows = 200;
    const std::span<const uint32_t> held = sample.held();
    const size_t most = held.size() >= kLeastHeldRows ? held.size() : SIZE_MAX;
    probes_.resize(std::min(ProbeCount(ExplainedCount(encoder_), learner_.outputs()), most) /
                   kBlockRows * kBlockRows);
    Random random(encoder_.schema().seed, kExplainStream);
    for (size_t i = 0; i < probes_.size(); ++i) {
      Probe& probe = probes_[i];
      probe.row = held.size() >= kLeastHeldRows ? held[i * held.size() / probes_.size()]
                                                : i * sample.size() / probes_.size();
      sample.GetAddress(probe.row, probe.address);
      probe.label = sample.label(probe.row);
      probe.donor = i;
      std::swap(probe.donor, probes_[random.Below(i + 1)].donor);
      // A category that only this row had was learned by heart, and would make an id look useful.
      encoder_.HideRareCategories(probe.address, 1);
    }
  }

  void ReadProbes() {
    Reading reading;
    for (size_t first = 0; first < probes_.size(); first += kBlockRows) {
      Block& block = blocks_.emplace_back();
      for (size_t row = 0; row < kBlockRows; ++row) {
        block.addresses[row] = probes_[first + row].address;
      }
      learner_.locations().Match(block);
      for (size_t row = 0; row < kBlockRows; ++row) {
        Probe& probe = probes_[first + row];
        learner_.Read(encoder_, block, row, WordsOf(probe), reading, probe.row);
        probe.tallies = reading.tallies;
        probe.votes = reading.votes;
        probe.range = reading.range;
        probe.values = reading.values;
      }
    }
  }

  // Reads each probe with its donor's `field`. Only the locations that this changes are summed.
  void ReadShuffled(size_t field,
                    absl::FunctionRef<void(const Probe&, const Reading&)> take) const {
    Block block;
    Reading reading;
    Selection before, added, removed;
    std::vector<Tally> less;
    for (size_t first = 0; first < probes_.size(); first += kBlockRows) {
      for (size_t row = 0; row < kBlockRows; ++row) {
        const Probe& probe = probes_[first + row];
        block.addresses[row] = probe.address;
        block.addresses[row][field] = probes_[probe.donor].address[field];
      }
      learner_.locations().Match(block);
      for (size_t row = 0; row < kBlockRows; ++row) {
        const Probe& probe = probes_[first + row];
        learner_.Select(encoder_, blocks_[first / kBlockRows], row, before);
        learner_.Select(encoder_, block, row, reading.selection);
        Difference(reading.selection, before, added);
        Difference(before, reading.selection, removed);
        learner_.Sum(added, reading.tallies);
        learner_.Sum(removed, less);
        for (size_t output = 0; output < less.size(); ++output) {
          Tally& tally = reading.tallies[output];
          for (size_t i = 0; i < tally.size(); ++i) {
            tally[i] = probe.tallies[output][i] + (tally[i] - less[output][i]);
          }
        }
        reading.votes = probe.votes;
        reading.range = probe.range;
        learner_.ReadTrees(block.addresses[row], reading);
        if (encoder_.fields().size() <= kMaxFieldsToFindNeighbours) {
          learner_.ReadNeighbours(block.addresses[row], probe.row, reading);
        }
        learner_.Decide(reading.tallies, reading);
        take(probe, reading);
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
      ValueEffect& effect = effects.emplace_back(group.Effect(probes_.size()));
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
    if (is_category) KeepMostTelling(kMaxCategoriesShown, effects);
    return effects;
  }

  const Encoder& encoder_;
  const Learner& learner_;
  std::vector<Probe> probes_;
  std::vector<Block> blocks_;  // The probes as they are, matched.
};

}  // namespace

absl::StatusOr<std::vector<FieldImportance>> Explain(const Encoder& encoder, const Learner& learner,
                                                     size_t first, size_t count, ThreadPool& pool,
                                                     const IsCancelled& is_cancelled) {
  const Explainer explainer(encoder, learner);
  std::vector<FieldImportance> fields(count);
  std::atomic<bool> cancelled = false;
  pool.ParallelFor(count, [&](size_t i) {
    if (cancelled || is_cancelled()) {
      cancelled = true;
    } else {
      fields[i] = explainer.Explain(first + i);
    }
  });
  if (cancelled) return absl::CancelledError("the explanation was cancelled");
  std::ranges::stable_sort(fields, std::greater(), &FieldImportance::importance);
  return fields;
}

}  // namespace sdm::table
