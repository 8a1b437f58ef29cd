#include "core/table/learning/learner.h"

#include <algorithm>
#include <cmath>

#include "core/table/learning/breeder.h"

namespace sdm::table {
namespace {

constexpr uint64_t kLearningStream = 0x7461626c65;
constexpr uint64_t kHoldingStream = 0x686f6c64;
// A number's origin is the median of this many first labels. They are written only in rehearsal.
constexpr size_t kRowsForOrigin = 5;
constexpr int kCandidatesPerBox = 8;
// Now and then a rehearsal hides a category, which teaches what to say of an unseen one.
constexpr uint64_t kRehearsalsPerHiding = 16;
// The first rows are learned at once, whatever the label's delay, so that there is an answer.
constexpr uint64_t kRowsWithoutDelay = 16;
// In a wider table the boxes count for little and cost much, so they rehearse nothing.
constexpr size_t kMostFieldsToRehearse = 256;
constexpr size_t kMostHeldRows = 1024;
constexpr size_t kLeastRowsToHoldOut = 24;

// Breeding is half of the boxes' cost, and the young memory has the most to gain from it.
size_t BoxesToPlace(const Locations& locations, uint64_t rows) {
  constexpr uint64_t kYoungRows = 2048;
  if (!locations.full()) return std::max<size_t>(8, locations.capacity() / 512);
  return rows < kYoungRows ? 2 : rows % 2;
}

}  // namespace

Learner::Learner(const Config& config, LabelType type)
    : is_number_(type == LabelType::kNumber),
      evolve_(config.evolve),
      counts_only_(config.rule == RuleKind::kRogers),
      seed_(config.seed),
      locations_(config.locations),
      rule_(counts_only_ ? MakeRogersRule() : MakeGradientRule(type)),
      sample_model_(is_number_, evolve_),
      words_(is_number_),
      blend_(is_number_, config.rule) {
  SetLabelDelay(config.label_delay);
}

void Learner::SetLabelDelay(std::optional<uint32_t> rows) {
  label_delay_ = rows.value_or(0);
  blend_.set_delay_given(rows.has_value());
}

Score Learner::Learn(const Encoder& encoder, const Row& row, double label) {
  Random random(seed_, kLearningStream, scoreboard_.rows());
  Resize(encoder);
  FillBlock(encoder, row.address, label, random);
  Read(encoder, block_, 0, row.words, reading_);
  const Score score = AddToScore(encoder, reading_, label);
  if (waiting_.empty() && (label_delay_ == 0 || sample_.offered() < kRowsWithoutDelay)) {
    if (!is_number_ || sample_.offered() >= kRowsForOrigin) {
      blend_.Learn(reading_, label - origin_, Recency(reading_.of_sample.nearest));
    }
    if (reading_.address != row.address || reading_.votes.size() != outputs()) {
      ReadTrees(row.address, reading_);
    }
    AddRow(encoder, row, label, random);
    return score;
  }
  waiting_.push_back({row, label, reading_});
  waiting_word_bytes_ += row.words.size();
  // Two at a time, so that a delay that has been shortened is reached in time.
  for (int i = 0; i < 2 && waiting_.size() > label_delay_; ++i) {
    Waiting& due = waiting_.front();
    due.row.address.resize(encoder.fields().size(), kMissing);
    blend_.Learn(due.forecast, due.label - origin_, 1);
    FillBlock(encoder, due.row.address, due.label, random);
    ReadTrees(due.row.address, reading_);
    AddRow(encoder, due.row, due.label, random);
    waiting_word_bytes_ -= due.row.words.size();
    waiting_.pop_front();
  }
  return score;
}

Score Learner::Learn(const Encoder& encoder, const Row& row, double label, const Forecast& served) {
  Random random(seed_, kLearningStream, scoreboard_.rows());
  const Score score = AddToScore(encoder, served, label);
  if (!is_number_ || sample_.offered() >= kRowsForOrigin) {
    blend_.LearnKeyed(served, label - origin_);
  }
  FillBlock(encoder, row.address, label, random);
  ReadTrees(row.address, reading_);
  AddRow(encoder, row, label, random);
  return score;
}

Score Learner::AddToScore(const Encoder& encoder, const Forecast& forecast, double label) {
  const Score score = is_number_
                          ? scoreboard_.AddNumber(forecast.values[0], label)
                          : scoreboard_.AddClass(forecast.values, static_cast<size_t>(label));
  Resize(encoder);  // For a new class.
  return score;
}

void Learner::Resize(const Encoder& encoder) {
  if (outputs() == errors_.size() && encoder.locations() == sized_locations_) return;
  sized_locations_ = encoder.locations();
  rule_->Resize(encoder.locations(), outputs());
  sample_.Widen(encoder.fields().size());
  recent_.Resize(encoder.fields().size(), outputs());
  words_.Resize(outputs());
  sample_model_.Resize(sample_, outputs());
  errors_.resize(outputs());
}

double Learner::Recency(const Neighbourhood& nearest) const {
  if (nearest.members.empty()) return 0.5;
  const size_t count = nearest.members.size();
  size_t newer = 0;  // Than rows from all over the sample.
  for (size_t i = 0; i < count; ++i) {
    const size_t other = (2 * i + 1) * sample_.size() / (2 * count);
    newer += sample_.arrival(nearest.members[i].row) > sample_.arrival(other);
  }
  return static_cast<double>(newer) / count;
}

void Learner::AddRow(const Encoder& encoder, const Row& row, double label, Random& random) {
  const uint64_t earlier = sample_.offered();
  const bool holds = ShouldHoldOut(label);
  const RowSample::Entry entry = blend_.is_drifting() ? RowSample::Entry::kInPlaceOfOld
                                 : holds              ? RowSample::Entry::kSurely
                                                      : RowSample::Entry::kByChance;
  const std::optional<size_t> place = sample_.Offer(row, label, outputs(), entry, random);
  if (holds) sample_.Hold(*place);
  const bool sets_origin = is_number_ && earlier < kRowsForOrigin;
  if (sets_origin) {
    SetOrigin();
  } else if (is_number_) {
    const double reach = std::abs(blend_.outlier_error());
    centre_ += std::clamp(label - origin_ - centre_, -reach, reach) / earlier;
  }
  sample_model_.Resize(sample_, outputs());
  if (!counts_only_)
    sample_model_.Learn(encoder, sample_, place, row.address, reading_.of_sample, origin_, random);
  if (earlier > 0 && !sets_origin && !holds) Train(encoder, row.words, place, Pass::kFirst, random);

  // Once the delay is known, no row needs to be held out.
  const size_t room = std::min({sample_.size() / 8, 192 + sample_.size() / 32, kMostHeldRows});
  if (sample_.held().size() > (blend_.knows_delay() ? 0 : room)) ReleaseHeldRow(encoder, random);
}

double Learner::HoldOutKey(uint64_t arrival) const {
  return Random(seed_, kHoldingStream, arrival).Unit();
}

bool Learner::ShouldHoldOut(double label) const {
  // A rare class needs every row that it has.
  constexpr uint64_t kLeastClassRows = 12;
  if (blend_.knows_delay() || sample_.size() < kLeastRowsToHoldOut ||
      (!is_number_ && scoreboard_.class_rows()[static_cast<size_t>(label)] < kLeastClassRows)) {
    return false;
  }
  // A row is then held for about a quarter of the stream so far, however long that is.
  return HoldOutKey(sample_.offered()) <
         std::clamp(4.0 * kMostHeldRows / sample_.offered(), 1.0 / 64, 0.25);
}

// Half of the held-out rows last: they are an even sample of the whole stream. The others are
// mostly recent, and soon make room for more.
size_t Learner::DrawHeldRow(bool lasting, Random& random) const {
  constexpr int kMostDraws = 16;
  const std::span<const uint32_t> held = sample_.held();
  const double lasting_key = blend_.is_drifting() ? 0 : 0.5 * held.size() / sample_.offered();
  for (int draw = 1;; ++draw) {
    const size_t row = held[random.Below(held.size())];
    if ((HoldOutKey(sample_.arrival(row)) < lasting_key) == lasting || draw == kMostDraws)
      return row;
  }
}

void Learner::ReleaseHeldRow(const Encoder& encoder, Random& random) {
  std::vector<double> address;
  const size_t place = DrawHeldRow(/*lasting=*/false, random);
  // A row that has never been tried tells most, but in an ordered stream it is not a typical one.
  const size_t tried = blend_.is_ordered() ? DrawHeldRow(/*lasting=*/true, random) : place;
  // An id that only this row has would be new in a row to predict.
  sample_.GetAddress(tried, address);
  const bool hid = encoder.HideRareCategories(address, 1);
  FillBlock(encoder, address, sample_.label(tried), random);
  Read(encoder, block_, 0, sample_.words(tried), reading_, tried);
  blend_.LearnHeldOut(reading_, sample_.label(tried) - origin_);
  if (hid || tried != place) {
    sample_.GetAddress(place, address);
    FillBlock(encoder, address, sample_.label(place), random);
  }
  sample_.Release(place);
  Train(encoder, sample_.words(place), place, Pass::kLate, random);
}

void Learner::SetOrigin() {
  std::vector<double> labels(sample_.size());
  for (size_t row = 0; row < labels.size(); ++row) labels[row] = sample_.label(row);
  std::ranges::sort(labels);
  origin_ = labels[labels.size() / 2];
  for (double& label : labels) label -= origin_;
  blend_.StartErrors(labels);
}

void Learner::FillBlock(const Encoder& encoder, Address address, double label, Random& random) {
  for (std::vector<double>& slot : block_.addresses) slot.assign(address.begin(), address.end());
  block_labels_[0] = label;
  block_rows_ = 1;
  const bool rehearses = sample_.size() > 0 && address.size() <= kMostFieldsToRehearse &&
                         outputs() <= kMostClassesToRehearse;
  for (size_t i = 1; i < kBlockRows && rehearses; ++i) {
    const size_t drawn = random.Below(sample_.size());
    if (sample_.is_held(drawn)) continue;
    const size_t row = block_rows_++;
    sample_.GetAddress(drawn, block_.addresses[row]);
    // An id would be learned by heart, and only the latest rows would teach what a new one means.
    encoder.HideRareCategories(block_.addresses[row], 1);
    block_labels_[row] = sample_.label(drawn);
    block_serials_[row] = sample_.serial(drawn);
    if (encoder.fields().empty() || random.Below(kRehearsalsPerHiding) != 0) continue;
    const size_t field = random.Below(encoder.fields().size());
    if (encoder.fields()[field].kind != Field::Kind::kCategory) continue;
    block_.addresses[row][field] = kUnseen;
    block_serials_[row] = RowSample::kNoSerial;
  }
  locations_.Match(block_);
}

void Learner::Train(const Encoder& encoder, absl::string_view words, std::optional<size_t> place,
                    Pass pass, Random& random) {
  if (place) sample_.set_serial(*place, recent_.added());
  PlaceBoxes(encoder, random);
  Selection& selection = reading_.selection;
  for (size_t row = 0; row < block_rows_; ++row) {
    Select(encoder, block_, row, selection);
    const Target target{block_labels_[row] - origin_, blend_.outlier_error()};
    rule_->Write(selection, target, row == 0 ? pass : Pass::kRehearsal, errors_);
    if (row == 0) {
      locations_.CountWrite(selection);
      recent_.Add(block_.addresses[0], errors_);
    } else {
      recent_.Update(block_serials_[row], errors_);
    }
  }
  if (!words.empty()) TrainWords(words, block_labels_[0], random);
}

void Learner::TrainWords(absl::string_view words, double label, Random& random) {
  // For a number, the words learn what the trees leave. They would fit the columns' part as noise.
  const BoostedTrees& trees = sample_model_.trees();
  const auto write = [&](absl::string_view these, double their_label, float of_trees) {
    const double rest = is_number_ && !trees.empty() ? of_trees : centre_;
    words_.Write(these, {their_label - origin_ - rest, blend_.outlier_error()});
  };
  ReadTrees(block_.addresses[0], reading_);
  write(words, label, reading_.votes[0][kTreesVote]);
  // The work is bounded by the row's own size, and by the number of classes.
  const size_t rehearsals = is_number_ ? 4 : std::clamp<size_t>(1024 / outputs(), 2, 16);
  size_t bytes = 0;
  for (size_t i = 0; i < rehearsals && bytes < 2 * rehearsals * words.size(); ++i) {
    const size_t drawn = random.Below(sample_.size());
    if (sample_.is_held(drawn)) continue;
    write(sample_.words(drawn), sample_.label(drawn), trees.sums(drawn)[0]);
    bytes += sample_.words(drawn).size();
  }
}

void Learner::PlaceBoxes(const Encoder& encoder, Random& random) {
  const size_t boxes = BoxesToPlace(locations_, recent_.added());
  if (boxes == 0 || encoder.fields().empty() || (locations_.full() && !evolve_)) return;
  locations_.Select(block_, 0, reading_.selection);
  Breeder breeder{encoder, sample_, locations_, *rule_, block_.addresses[0], reading_.selection,
                  random};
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

void Learner::Read(const Encoder& encoder, const Block& block, size_t row, absl::string_view words,
                   Reading& reading, std::optional<size_t> skipped) const {
  reading.address = block.addresses[row];
  encoder.HideRareCategories(reading.address, 0);
  ReadTrees(reading.address, reading);
  ReadNeighbours(reading.address, skipped, reading);
  ReadWords(words, reading);
  Select(encoder, block, row, reading.selection);
  Sum(reading.selection, reading.tallies);
  Decide(reading.tallies, reading);
}

void Learner::ReadTrees(Address address, Reading& reading) const {
  reading.votes.resize(outputs());
  sample_model_.ReadTrees(address, reading.votes, reading.of_sample);
}

void Learner::ReadNeighbours(Address address, std::optional<size_t> skipped,
                             Reading& reading) const {
  reading.range = sample_model_.ReadNeighbours(sample_, address, skipped, origin_, reading.votes,
                                               reading.of_sample);
  reading.spread = reading.range.spread;
}

void Learner::ReadWords(absl::string_view words, Reading& reading) const {
  words_.Read(words, reading.of_words);
  for (size_t i = 0; i < outputs(); ++i) reading.votes[i][kWordsVote] = reading.of_words.sums[i];
}

void Learner::Decide(std::span<const Tally> tallies, Reading& reading) const {
  for (size_t output = 0; output < outputs(); ++output) {
    // Without a field, the boxes know only which labels came last.
    const PerPace paces = sample_.fields() > 0 ? rule_->ToVotes(tallies[output]) : PerPace{};
    std::ranges::copy(paces, reading.votes[output].begin());
    const double baseline =
        is_number_ ? centre_ : std::log(static_cast<double>(scoreboard_.class_rows()[output]));
    reading.votes[output][kBaselineVote] = static_cast<float>(baseline);
  }
  // A group with far larger labels leaves ripples elsewhere, which would swamp small labels.
  for (size_t voter = 0; voter <= kTreesVote && is_number_; ++voter) {
    if (voter == kBaselineVote || IsForgetful(voter)) continue;
    float& vote = reading.votes[0][voter];
    vote = std::clamp(vote, reading.range.low, reading.range.high);
  }
  reading.values.resize(outputs());
  blend_.Mix(reading.votes, reading.values);
  if (is_number_) reading.values[0] += origin_;
}

double Learner::Evidence(const Selection& selection) const {
  if (selection.boxes == 1) return 0;  // Location 0 alone knows nothing of this row.
  double reciprocals = 0;
  for (size_t i = 1; i < selection.boxes; ++i) {
    reciprocals += 1.0 / std::max<uint64_t>(locations_.rows(selection.entries[i].location), 1);
  }
  return std::min<double>((selection.boxes - 1) / reciprocals, scoreboard_.rows());
}

}  // namespace sdm::table
