#include "core/continuous/linear/linear_model.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numeric>
#include <utility>

namespace sdm {
namespace {

constexpr size_t kSelected = 32;

// One way to answer a query.
struct Candidate {
  enum { kLocalMap, kLocalConstant, kGlobalMapAlone } kind;
  double ridge = 0;
  // What the locations leave unexplained of a noisy query is noise, which the global map would
  // magnify. Such a candidate uses the map only where a query is farther off than usual.
  bool expects_noise = false;
};

constexpr std::array<Candidate, 10> kAllCandidates = {{
    {Candidate::kGlobalMapAlone},
    {Candidate::kLocalConstant},
    {Candidate::kLocalMap, 1},
    {Candidate::kLocalMap, 1e-1},
    {Candidate::kLocalMap, 1e-2},
    {Candidate::kLocalMap, 1e-3},
    {Candidate::kLocalMap, 1e-5},
    {Candidate::kLocalMap, 1e-8},
    {Candidate::kLocalMap, 0.5, true},
    {Candidate::kLocalMap, 0.05, true},
}};
constexpr size_t kCandidates = kAllCandidates.size();

// A trial costs several reads, so after the first rows only a sample of them is tried. The stride
// is prime, so that few periods divide into it.
constexpr uint64_t kEarlyRows = 1024;
constexpr uint64_t kRowsPerTrial = 7;

constexpr size_t kMaxHeldRows = 16;

// Within this squared distance, which is rounding, an address is the one that was written.
constexpr double kSameAddress = 1e-24;

// A candidate's part in an answer: 1 for the best, and none for one that errs 7% more.
double WeightOf(double error, double least_error) {
  if (error == least_error) return 1;
  const double weight = Square(Square(Square(Square(Square(least_error / error)))));
  return weight < 0.1 ? 0 : weight;
}

}  // namespace

LinearModel::LinearModel(const ContinuousConfig& config, ThreadPool& pool)
    : addresses_are_history_(config.addresses_are_history),
      address_width_(config.address_width),
      data_width_(config.data_width),
      table_(config, pool),
      global_(config),
      free_run_(config.address_width),
      candidate_errors_(kCandidates, config.data_width),
      usual_(config.address_width + config.data_width) {}

size_t LinearModel::Bytes(const ContinuousConfig& config) {
  const size_t row_width = config.address_width + config.data_width;
  return LocationTable::Bytes(config) + GlobalMap::Bytes(config) + UsualRanges::Bytes(row_width) +
         kMaxHeldRows * row_width * sizeof(double) +
         (kCandidates * config.data_width + config.address_width) * sizeof(double);
}

size_t LinearModel::RowCost(const ContinuousConfig& config) {
  return 10'000 + 300 * (config.address_width + config.data_width) +
         config.locations * (config.address_width + 8) / 4 + GlobalMap::Bytes(config) / 8;
}

void LinearModel::Predict(const LocalFit& fit, size_t candidate, std::span<double> data) const {
  const auto& [kind, ridge, expects_noise] = kAllCandidates[candidate];
  if (kind == Candidate::kGlobalMapAlone && global_.CanPredict()) {
    return global_.Predict(fit.query(), data);
  }
  const std::vector<double> shares =
      kind == Candidate::kLocalMap ? fit.Shares(ridge) : fit.EvenShares();
  fit.MixData(shares, data);
  double trust = 1;
  if (expects_noise) {
    const double noise = Square(Square(2 * usual_distance_));
    const double signal = Square(fit.least_squared_distance());
    trust = signal > 0 ? signal / (signal + noise) : 0;
  }
  // Mixing what the global map leaves over, and adding the map back, comes to this.
  std::vector<double> remainder(address_width_);
  std::vector<double> step(data_width_);
  fit.Remainder(shares, remainder);
  global_.Apply(remainder, step);
  for (size_t i = 0; i < data_width_; ++i) data[i] += trust * step[i];
}

std::vector<Neighbour> LinearModel::Select(std::span<const double> address) const {
  std::vector<Neighbour> nearest = table_.Nearest(address, kSelected);
  if (wild_rows_ == 0 || nearest.size() < 2) return nearest;
  const auto is_wild = [&](const Neighbour& other) {
    return !usual_.Covers(table_.row(other.index));
  };
  // The query is for the wild row itself, or lies where such rows are the rule.
  const std::span<const double> winner = table_.address(nearest[0].index);
  if (is_wild(nearest[0]) &&
      (is_wild(nearest[1]) || !usual_.Covers(winner) || std::ranges::equal(address, winner))) {
    return nearest;
  }
  std::erase_if(nearest, is_wild);
  return nearest;
}

void LinearModel::Write(std::span<const double> address, std::span<const double> data) {
  std::vector<double> row(address.begin(), address.end());
  row.insert(row.end(), data.begin(), data.end());
  if (!usual_.Admit(row)) {
    ++wild_rows_;
    return SetAside(row);
  }
  // Rows that were held back may turn out to have begun a change.
  for (size_t i = 0; i < held_.size() / row.size(); ++i) {
    const std::span<const double> held = RowOf<const double>(held_, row.size(), i);
    if (!usual_.Covers(held)) continue;
    Learn(held.first(address_width_), held.last(data_width_));
    --wild_rows_;
  }
  held_.clear();
  Learn(address, data);
}

void LinearModel::SetAside(std::span<const double> row) {
  const std::span<const double> address = row.first(address_width_);
  // The row must not be merged into another location, and a sequence must not replay it.
  if (!addresses_are_history_ && !table_.is_full()) {
    const std::vector<Neighbour> nearest = table_.Nearest(address, 1);
    if (nearest.empty() || !std::ranges::equal(address, table_.address(nearest[0].index))) {
      return table_.Add(address, row.last(data_width_), nearest);
    }
  }
  if (held_.size() < kMaxHeldRows * row.size()) held_.insert(held_.end(), row.begin(), row.end());
}

void LinearModel::Learn(std::span<const double> address, std::span<const double> data) {
  table_.Observe(address);
  const bool on_trial = rows_ < kEarlyRows || rows_ % kRowsPerTrial == 0;
  const std::vector<Neighbour> nearest = on_trial ? Select(address) : table_.Nearest(address, 1);
  const bool fresh =
      nearest.empty() || !std::ranges::equal(address, table_.address(nearest[0].index));
  if (on_trial && fresh && !nearest.empty())
    TryCandidates(LocalFit(table_, address, nearest), data);
  if (addresses_are_history_) free_run_.Compare(global_, table_.scales(), address, data);
  table_.Add(address, data, nearest);
  global_.Add(address, data, fresh);
  ++rows_;
  const bool at_milestone = rows_ >= 32 && (std::has_single_bit(rows_) || rows_ % 4096 == 0);
  if (at_milestone && addresses_are_history_ && data_width_ > 1) WeighColumnsByPredictability();
}

std::unique_ptr<LinearModel> LinearModel::RelearnIfWild(const ContinuousConfig& config,
                                                        ThreadPool& pool) const {
  if (size() < UsualRanges::kFirstRows / 2) return nullptr;
  const UsualRanges usual = UsualRanges::Around(table_.rows(), address_width_ + data_width_);
  std::vector<size_t> order(size());
  std::iota(order.begin(), order.end(), 0);
  const auto is_usual = [&](size_t index) { return usual.Covers(table_.row(index)); };
  if (std::ranges::stable_partition(order, is_usual).empty()) return nullptr;
  auto model = std::make_unique<LinearModel>(config, pool);
  model->usual_ = usual;
  for (const size_t index : order) {
    const auto rows = static_cast<size_t>(std::min<double>(table_.count(index), size()));
    for (size_t i = 0; i < rows; ++i) model->Write(table_.address(index), table_.data(index));
  }
  return model;
}

void LinearModel::TryCandidates(const LocalFit& fit, std::span<const double> truth) {
  std::vector<double> predictions(kCandidates * data_width_);
  for (size_t candidate = 0; candidate < kCandidates; ++candidate) {
    Predict(fit, candidate, RowOf<double>(predictions, data_width_, candidate));
  }
  candidate_errors_.Score(predictions, truth);
  usual_distance_ += (std::sqrt(fit.least_squared_distance()) - usual_distance_) / 32;
}

// On one scale with the others, a column of noise would decide which locations are nearest.
void LinearModel::WeighColumnsByPredictability() {
  constexpr double kErrorAtHalfWeight = 0.25;  // In standard deviations.
  constexpr double kLeastWeight = 0.05;
  std::vector<double> weights(address_width_);
  for (size_t i = 0; i < address_width_; ++i) {
    const double unit = table_.scales().InverseSpreadOf(i);
    const double error = unit * candidate_errors_.LeastError(i % data_width_);
    if (unit != 0) weights[i] = 1 / (1 + Square(error / kErrorAtHalfWeight));
  }
  const double most = std::ranges::max(weights);
  for (double& weight : weights) weight = weight == 0 ? 1 : std::max(weight / most, kLeastWeight);
  table_.SetWeights(weights);
}

double LinearModel::Distance(const LocalFit& fit) const {
  const double from_constants = table_.scales().SquaredDistanceFromConstants(fit.query());
  return std::sqrt((fit.least_squared_distance() + from_constants) / address_width_);
}

double LinearModel::Read(std::span<const double> address, std::span<double> data) const {
  const std::vector<Neighbour> nearest = Select(address);
  const LocalFit fit(table_, address, nearest);
  std::ranges::copy(table_.data(nearest[0].index), data.begin());
  if (fit.least_squared_distance() <= kSameAddress) return Distance(fit);

  std::vector<double> predictions(kCandidates * data_width_);
  std::array<bool, kCandidates> asked{};
  for (size_t output = 0; output < data_width_; ++output) {
    const double least_error = candidate_errors_.LeastError(output);
    double change = 0;
    double total_weight = 0;
    for (size_t candidate = 0; candidate < kCandidates; ++candidate) {
      const double weight = WeightOf(candidate_errors_.errors(output)[candidate], least_error);
      if (weight == 0) continue;
      const std::span<double> prediction = RowOf<double>(predictions, data_width_, candidate);
      if (!std::exchange(asked[candidate], true)) Predict(fit, candidate, prediction);
      change += weight * (prediction[output] - data[output]);
      total_weight += weight;
    }
    if (std::isfinite(change)) data[output] += change / total_weight;
    data[output] = Bounded(data[output]);
  }
  return Distance(fit);
}

// The history takes the shape of the nearest learned stretch, and goes on as that did. Its level is
// pulled in at once if it is near, and slowly if not, so that a cue from elsewhere does not jump.
double LinearModel::ReadInRollout(std::span<double> address, std::span<double> data) const {
  constexpr double kRidge = 0.01;
  constexpr double kNear = 0.15;  // In standard deviations.
  constexpr double kLeastPull = 0.01;
  // In these cases leaving the learned region is right.
  if (free_run_.MapSuffices() || table_.scales().IsAheadOfTrend(address))
    return Read(address, data);

  const std::vector<Neighbour> nearest = Select(address);
  const LocalFit fit(table_, address, nearest);
  if (fit.least_squared_distance() <= kSameAddress) {
    std::ranges::copy(table_.data(nearest[0].index), data.begin());
    return Distance(fit);
  }
  const double distance = Distance(fit);
  const std::vector<double> shares = fit.Shares(kRidge);
  std::vector<double> remainder(address_width_);
  fit.Remainder(shares, remainder);
  fit.MixData(shares, data);

  std::vector<double> levels(data_width_);
  double mean_square = 0;
  for (size_t i = 0; i < address_width_; ++i) {
    levels[i % data_width_] += remainder[i] * data_width_ / address_width_;
    mean_square += Square(remainder[i] * table_.scales().factors()[i]) / address_width_;
  }
  const double nearness = 1 / (1 + Square(mean_square / Square(kNear)));
  const double kept = (1 - kLeastPull) * (1 - nearness);
  for (size_t i = 0; i < address_width_; ++i) {
    address[i] = Bounded(address[i] + (kept * levels[i % data_width_] - remainder[i]));
  }
  for (size_t i = 0; i < data_width_; ++i) data[i] = Bounded(data[i] + kept * levels[i]);
  return distance;
}

double LinearModel::GetLocation(size_t index, std::span<double> address,
                                std::span<double> data) const {
  std::ranges::copy(table_.address(index), address.begin());
  std::ranges::copy(table_.data(index), data.begin());
  return table_.count(index);
}

void LinearModel::Save(StateWriter& out) const {
  out.Put<uint64_t>(rows_);
  out.Put<double>(usual_distance_);
  table_.Save(out);
  global_.Save(out);
  free_run_.Save(out);
  candidate_errors_.Save(out);
  usual_.Save(out);
  out.Put<uint64_t>(wild_rows_);
  out.Put<uint64_t>(held_.size() / (address_width_ + data_width_));
  out.PutArray<double>(held_);
}

void LinearModel::Load(StateReader& in) {
  LoadVersion1(in);
  usual_.Load(in);
  wild_rows_ = in.Get<uint64_t>();
  held_.resize(in.GetSize(kMaxHeldRows, 0) * (address_width_ + data_width_));
  LoadReals(in, held_);
}

void LinearModel::LoadVersion1(StateReader& in) {
  rows_ = in.Get<uint64_t>();
  LoadReals(in, {&usual_distance_, 1}, 0);
  table_.Load(in);
  global_.Load(in);
  free_run_.Load(in);
  candidate_errors_.Load(in);
  for (size_t index = 0; index < size() && in.ok(); ++index) usual_.Include(table_.row(index));
}

}  // namespace sdm
