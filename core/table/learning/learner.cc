#include "core/table/learning/learner.h"

#include <algorithm>
#include <cmath>

#include "core/table/learning/breeder.h"
#include "core/table/types/checks.h"

namespace sdm::table {
namespace {

constexpr uint64_t kLearningStream = 0x7461626c65;
// A number's origin is the median of this many first labels. They are written only in rehearsal.
constexpr size_t kRowsForOrigin = 5;
constexpr double kOutlierMargins = 2;
constexpr int kCandidatesPerBox = 8;
// Now and then a rehearsal hides a category, which teaches what to say of an unseen one.
constexpr uint64_t kRehearsalsPerHiding = 16;
// Sorted rows reach the weights only through the sample, which takes longer.
constexpr int kStudiesPerSortedRow = 2;

// Breeding is half of a row's cost, and the young memory has the most to gain from it.
size_t BoxesToPlace(const Locations& locations, uint64_t rows) {
  if (!locations.full()) return std::max<size_t>(8, locations.capacity() / 512);
  return rows < RowSample::kCapacity ? 2 : 1;
}

}  // namespace

Learner::Learner(const Config& config, LabelType type)
    : is_number_(type == LabelType::kNumber),
      evolve_(config.evolve),
      seed_(config.seed),
      locations_(config.locations),
      rule_(config.rule == RuleKind::kRogers ? MakeRogersRule() : MakeGradientRule(type)),
      mixer_(rule_->FirstMix()) {}

Score Learner::Learn(const Encoder& encoder, Address address, double label) {
  const uint64_t row = scoreboard_.rows();
  Random random(seed_, kLearningStream, row);
  Resize(encoder);
  for (std::vector<double>& slot : block_.addresses) slot.assign(address.begin(), address.end());
  block_labels_.fill(label);
  DrawRows(encoder, 1, random);
  Read(encoder, block_, 0, reading_);
  const Score score = ScoreAndMix(label);

  Resize(encoder);  // For a new class.
  order_.Add(label);
  // All that the mixer can learn from sorted rows is that labels repeat.
  if (order_.sorted()) mixer_ = Mixer(rule_->FirstMix());
  const bool sets_origin = is_number_ && row < kRowsForOrigin;
  const bool written_now = row > 0 && !sets_origin && !order_.sorted();
  sample_.Add(address, label, written_now ? recent_.added() : RowSample::kNoSerial,
              order_.sorted() ? row + 1 : 0, random);
  if (sets_origin) SetOrigin();
  if (written_now) Study(encoder, random);
  for (int i = 0; order_.sorted() && i < kStudiesPerSortedRow; ++i) {
    DrawRows(encoder, 0, random);
    Study(encoder, random);
  }
  return score;
}

void Learner::Resize(const Encoder& encoder) {
  if (outputs() == errors_.size() && encoder.locations() == sized_locations_) return;
  sized_locations_ = encoder.locations();
  rule_->Resize(encoder.locations(), outputs());
  sample_.Widen(encoder.fields().size());
  recent_.Resize(encoder.fields().size(), outputs());
  errors_.resize(outputs());
}

void Learner::SetOrigin() {
  std::vector<double> labels(sample_.size());
  for (size_t row = 0; row < labels.size(); ++row) labels[row] = sample_.label(row);
  std::ranges::sort(labels);
  origin_ = labels[labels.size() / 2];
  margin_ = ErrorMargin();
  for (const double label : labels) margin_.Add(label - origin_);
}

void Learner::DrawRows(const Encoder& encoder, size_t first, Random& random) {
  for (size_t row = first; row < kBlockRows && sample_.size() > 0; ++row) {
    const size_t drawn = random.Below(sample_.size());
    sample_.GetAddress(drawn, block_.addresses[row]);
    block_labels_[row] = sample_.label(drawn);
    block_serials_[row] = sample_.serial(drawn);
    if (row == 0 || encoder.fields().empty() || random.Below(kRehearsalsPerHiding) != 0) continue;
    const size_t field = random.Below(encoder.fields().size());
    if (encoder.fields()[field].kind != Field::Kind::kCategory) continue;
    block_.addresses[row][field] = kUnseen;
    block_serials_[row] = RowSample::kNoSerial;
  }
  locations_.Match(block_);
}

Score Learner::ScoreAndMix(double label) {
  const std::vector<double>& values = reading_.values;
  if (is_number_) {
    if (scoreboard_.rows() >= kRowsForOrigin) {
      mixer_.LearnNumber(reading_.votes[0], label - values[0], margin() / 2);
      margin_.Add(label - values[0]);
      const double reach = kOutlierMargins * std::abs(margin());
      centre_ += std::clamp(label - origin_ - centre_, -reach, reach) / scoreboard_.rows();
    }
    return scoreboard_.AddNumber(values[0], label);
  }
  const auto index = static_cast<size_t>(label);
  if (index < values.size()) mixer_.LearnClass(reading_.votes, values, index);
  return scoreboard_.AddClass(values, index);
}

void Learner::Study(const Encoder& encoder, Random& random) {
  PlaceBoxes(encoder, random);
  Selection& selection = reading_.selection;
  for (size_t row = 0; row < kBlockRows; ++row) {
    Select(encoder, block_, row, selection);
    const Target target{.value = block_labels_[row] - origin_,
                        .outlier_error = kOutlierMargins * margin()};
    rule_->Write(selection, target, row == 0 ? Pass::kFirst : Pass::kRehearsal, errors_);
    if (row == 0) {
      locations_.CountWrite(selection);
      recent_.Add(block_.addresses[0], errors_);
    } else {
      recent_.Update(block_serials_[row], errors_);
    }
  }
}

void Learner::PlaceBoxes(const Encoder& encoder, Random& random) {
  if (encoder.fields().empty() || (locations_.full() && !evolve_)) return;
  locations_.Select(block_, 0, reading_.selection);
  Breeder breeder{encoder, sample_, locations_, *rule_, block_.addresses[0], reading_.selection,
                  random};
  const size_t boxes = BoxesToPlace(locations_, scoreboard_.rows());
  for (size_t placed = 0; placed < boxes && (evolve_ || !locations_.full()); ++placed) {
    Box best;
    RecentErrors::Trial best_trial{.gain = -1};
    for (int i = 0; i < (evolve_ ? kCandidatesPerBox : 1); ++i) {
      const Box box = evolve_ ? breeder.Breed() : breeder.Seed();
      if (box.size == 0) continue;
      if (const RecentErrors::Trial trial = recent_.Try(box); trial.gain > best_trial.gain) {
        best = box;
        best_trial = trial;
      }
    }
    if (best.size == 0) continue;
    size_t location = locations_.size();
    if (locations_.full()) {
      const std::optional<size_t> unfit = breeder.PickUnfit();
      if (!unfit) return;
      location = *unfit;
      rule_->Clear(location, locations_.share(location) * locations_.activation(location) /
                                 locations_.activation(0));
    }
    locations_.Place(location, best, best_trial.hits, recent_.size(), block_);
  }
}

void Learner::Select(const Encoder& encoder, const Block& block, size_t row,
                     Selection& selection) const {
  locations_.Select(block, row, selection);
  encoder.SelectFieldLocations(block.addresses[row], selection);
}

void Learner::Read(const Encoder& encoder, const Block& block, size_t row, Reading& reading) const {
  Select(encoder, block, row, reading.selection);
  Decide([&](size_t output) { return Sum(reading.selection, output); }, reading);
}

void Learner::Decide(absl::FunctionRef<Tally(size_t)> tally_of, Reading& reading) const {
  reading.votes.resize(outputs());
  reading.values.resize(outputs());
  if (outputs() == 0) return;
  for (size_t output = 0; output < outputs(); ++output) {
    reading.votes[output] = rule_->ToVotes(tally_of(output));
    const double baseline =
        is_number_ ? centre_ : std::log(static_cast<double>(scoreboard_.class_rows()[output]));
    reading.votes[output][kBaselineVote] = static_cast<float>(baseline);
  }
  if (is_number_) {
    reading.values[0] = origin_ + mixer_.MixNumber(reading.votes[0]);
  } else {
    mixer_.MixClasses(reading.votes, reading.values);
  }
}

double Learner::Evidence(const Selection& selection) const {
  if (selection.boxes == 1) return 0;  // Location 0 alone knows nothing of this row.
  double reciprocals = 0;
  for (size_t i = 1; i < selection.boxes; ++i) {
    reciprocals += 1.0 / std::max<uint64_t>(locations_.rows(selection.entries[i].location), 1);
  }
  return std::min<double>((selection.boxes - 1) / reciprocals, scoreboard_.rows());
}

size_t Learner::Bytes(const EncoderSize& encoder, size_t classes) const {
  constexpr size_t kScratchPerLocation = 2 * sizeof(Selection::Entry);
  constexpr size_t kSmallParts = 16 << 10;
  const size_t outputs = is_number_ ? 1 : classes;
  return rule_->Bytes(encoder.locations, outputs) + Locations::Bytes(locations_.capacity()) +
         RowSample::Bytes(encoder.fields) + RecentErrors::Bytes(encoder.fields, outputs) +
         (locations_.capacity() + 40 * encoder.fields) * kScratchPerLocation + kSmallParts;
}

void Learner::Save(StateWriter& out) const {
  scoreboard_.Save(out);
  locations_.Save(out);
  rule_->Save(out);
  mixer_.Save(out);
  sample_.Save(out);
  recent_.Save(out);
  order_.Save(out);
  margin_.Save(out);
  out.Put<double>(origin_);
  out.Put<double>(centre_);
}

void Learner::Load(StateReader& in, const Encoder& encoder, size_t classes) {
  if (!in.Allow(Bytes(encoder.size(), classes))) return;
  scoreboard_.Load(in, is_number_ ? 0 : classes);
  Resize(encoder);
  locations_.Load(in, encoder.fields().size());
  rule_->Load(in);
  mixer_.Load(in);
  sample_.Load(in, encoder, is_number_ ? 0 : classes);
  recent_.Load(in);
  order_.Load(in);
  margin_.Load(in);
  origin_ = GetFinite<double>(in);
  centre_ = GetFinite<double>(in);
  in.Require(is_number_ || origin_ == 0, "classes have an origin");
  in.Require(sample_.size() == std::min<uint64_t>(scoreboard_.rows(), RowSample::kCapacity) &&
                 (outputs() > 0 || sample_.size() == 0),
             "the sample does not fit the rows");
}

}  // namespace sdm::table
