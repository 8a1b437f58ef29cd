// A learner's size in RAM, and its saving and loading. learner.cc has the learning.

#include <algorithm>

#include "core/table/learning/learner.h"
#include "core/table/types/checks.h"

namespace sdm::table {

size_t Learner::Bytes(const EncoderSize& encoder, size_t classes, Growth growth) const {
  constexpr size_t kScratchPerLocation = 2 * sizeof(Selection::Entry);
  constexpr size_t kSmallParts = 64 << 10;
  const size_t outputs = is_number_ ? 1 : classes;
  const size_t more = growth.rows + waiting_.size();
  const size_t rows = sample_.Allocated(more, this->outputs());
  const size_t waiting =
      std::max(waiting_.size(), std::min(AllocatedRows(more), encoder.label_delay));
  return rule_->Bytes(encoder.locations, outputs) + Locations::Bytes(locations_.capacity()) +
         sample_.Bytes(rows, encoder.fields) + RecentErrors::Bytes(encoder.fields, outputs) +
         sample_model_.Bytes(rows, more, encoder, outputs) +
         words_.Bytes(growth.word_bytes + waiting_word_bytes_ + sample_.held_word_bytes(),
                      outputs) +
         waiting *
             (2 * sizeof(Waiting) + encoder.fields * sizeof(double) + Forecast::Bytes(outputs)) +
         waiting_word_bytes_ + growth.word_bytes +
         (locations_.capacity() + 40 * encoder.fields) * kScratchPerLocation + kSmallParts;
}

void Learner::Save(StateWriter& out) const {
  scoreboard_.Save(out);
  locations_.Save(out);
  rule_->Save(out);
  sample_.Save(out);
  recent_.Save(out);
  blend_.Save(out);
  sample_model_.Save(out);
  words_.Save(out);
  out.Put<uint64_t>(waiting_.size());
  for (const Waiting& waiting : waiting_) {
    out.PutVector<double>(waiting.row.address);
    out.PutString(waiting.row.words);
    out.Put<double>(waiting.label);
    waiting.forecast.Save(out);
  }
  out.Put<double>(origin_);
  out.Put<double>(centre_);
}

void Learner::Load(StateReader& in, uint32_t version, const Encoder& encoder, size_t classes) {
  if (is_number_) classes = 0;
  if (!in.Allow(Bytes(encoder.size(), classes))) return;
  scoreboard_.Load(in, version, classes);
  if (!in.Require(outputs() > 0, "there is no class")) return;
  Resize(encoder);
  locations_.Load(in, encoder.fields().size());
  rule_->Load(in);
  if (version == 1) {
    LoadVersion1(in, encoder, classes);
  } else {
    sample_.Load(in, version, encoder, classes, scoreboard_.rows());
    recent_.Load(in);
    blend_.Load(in, outputs());
    if (!in.Allow(Matrix::Bytes(sample_.size(), outputs()))) return;
    sample_model_.Resize(sample_, outputs());
    sample_model_.Load(in, encoder, sample_);
    words_.Load(in);
    waiting_.resize(in.GetSize(kMaxLabelDelay, sizeof(Waiting)));
  }
  for (Waiting& waiting : waiting_) {
    waiting.row = {in.GetVector<double>(encoder.fields().size()), in.GetString(kMaxRowWordBytes)};
    waiting_word_bytes_ += waiting.row.words.size();
    for (size_t i = 0; i < waiting.row.address.size(); ++i) {
      in.Require(encoder.fields()[i].Admits(waiting.row.address[i]),
                 "a row has a wrong coordinate");
    }
    waiting.label = in.Get<double>();
    in.Require(IsLabel(waiting.label, classes), "a row has a wrong label");
    waiting.forecast.Load(in, outputs());
  }
  origin_ = GetFinite<double>(in);
  centre_ = GetFinite<double>(in);
  in.Require(is_number_ || (origin_ == 0 && centre_ == 0), "classes have an origin");
}

// It had the boxes, a sample and one mixer. The other voters begin empty.
void Learner::LoadVersion1(StateReader& in, const Encoder& encoder, size_t classes) {
  Mixer mixer({});
  mixer.Load(in, 1);
  sample_.Load(in, 1, encoder, classes, scoreboard_.rows());
  recent_.Load(in);
  std::array<uint64_t, 4> order_of_labels;
  in.GetArray<uint64_t>(order_of_labels);
  ErrorMargin errors;
  errors.Load(in, 1);
  blend_.Adopt(mixer, errors);
  sample_model_.Resize(sample_, outputs());
}

}  // namespace sdm::table
