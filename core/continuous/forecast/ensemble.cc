#include "core/continuous/forecast/ensemble.h"

#include "core/continuous/types/real_rows.h"

namespace sdm {

void Share::Save(StateWriter& out) const {
  out.Put<double>(first);
  out.Put<double>(later);
}

void Share::Load(StateReader& in) {
  LoadReals(in, {&first, 1}, 0, 1);
  LoadReals(in, {&later, 1}, 0, 1);
}

void Ensemble::Add(Autoregression regression, Share share) {
  members_.push_back({std::move(regression), share, {}});
}

void Ensemble::Rescale(double factor, double level) {
  for (Member& member : members_) member.regression.Rescale(factor, level);
}

void Ensemble::SetSeries(std::span<const double> series) {
  for (Member& member : members_) member.track = member.regression.TrackOf(series);
}

void Ensemble::Rewind(size_t rows) {
  for (Member& member : members_) member.track.Rewind(rows);
}

double Ensemble::Next(uint64_t step) {
  // Summed around one member's answer, so that members that agree give exactly that.
  const double first = members_[0].regression.Next(members_[0].track);
  double offset = 0;
  for (Member& member : std::span(members_).subspan(1)) {
    offset += member.share.At(step) * (member.regression.Next(member.track) - first);
  }
  return Bounded(first + offset);
}

size_t Ensemble::history() const {
  size_t rows = 0;
  for (const Member& member : members_) rows = std::max(rows, member.regression.history());
  return rows;
}

size_t Ensemble::least_rows() const {
  size_t rows = 0;
  for (const Member& member : members_) rows = std::max(rows, member.regression.form().season);
  return rows;
}

const Autoregression::Form& Ensemble::leading_form() const {
  const auto share = [](const Member& member) { return member.share.later; };
  return std::ranges::max_element(members_, {}, share)->regression.form();
}

void Ensemble::Save(StateWriter& out) const {
  out.Put<uint64_t>(members_.size());
  for (const Member& member : members_) {
    member.regression.Save(member.track, out);
    member.share.Save(out);
  }
}

void Ensemble::Load(StateReader& in, size_t max_history) {
  members_.resize(in.GetSize(kMaxMembers, 0));
  for (Member& member : members_) {
    member.regression = Autoregression::Load(in, max_history, member.track);
    member.share.Load(in);
  }
}

}  // namespace sdm
