#include "core/table/learning/row_sample.h"

#include <algorithm>
#include <cmath>

#include "core/table/learning/matrix.h"
#include "core/table/types/checks.h"

namespace sdm::table {
namespace {

constexpr size_t kMostCells = 1 << 24;
constexpr size_t kMostWordBytes = 32 << 20;

}  // namespace

void RowSample::GetAddress(size_t row, std::vector<double>& address) const {
  address.resize(fields_.size());
  for (size_t i = 0; i < fields_.size(); ++i) address[i] = fields_[i][row];
}

void RowSample::Hold(size_t row) {
  is_held_[row] = 1;
  held_.push_back(row);
  held_word_bytes_ += words_[row].size();
}

void RowSample::Release(size_t row) {
  is_held_[row] = 0;
  std::erase(held_, row);
  held_word_bytes_ -= words_[row].size();
}

void RowSample::Widen(size_t fields) {
  while (fields_.size() < fields) {
    fields_.emplace_back().reserve(labels_.capacity());
    fields_.back().assign(size(), kMissing);
  }
}

void RowSample::Resize(size_t rows) {
  const size_t room = std::max(rows, std::min(AllocatedRows(rows), Capacity(0)));
  const auto resize = [&](auto& values) {
    values.reserve(room);
    values.resize(rows);
  };
  std::ranges::for_each(fields_, resize);
  resize(labels_);
  resize(serials_);
  resize(arrivals_);
  resize(words_);
  resize(is_held_);
}

size_t RowSample::Capacity(size_t outputs) const {
  return std::clamp(kMostCells / (fields_.size() + outputs + 1), kLeastCapacity, kMostCapacity);
}

size_t RowSample::DrawUnheld(Random& random) const {
  size_t row = random.Below(size());
  while (is_held(row)) row = random.Below(size());
  return row;
}

std::optional<size_t> RowSample::Offer(const Row& row, double label, size_t outputs, Entry entry,
                                       Random& random) {
  const uint64_t arrival = offered_++;
  size_t place = size();
  if (entry == Entry::kInPlaceOfOld && size() > 0) {
    constexpr int kDraws = 8;
    place = DrawUnheld(random);
    for (int i = 1; i < kDraws; ++i) {
      const size_t other = DrawUnheld(random);
      if (arrivals_[other] < arrivals_[place]) place = other;
    }
  } else if (size() < Capacity(outputs) && word_bytes_ < kMostWordBytes) {
    Resize(size() + 1);
  } else if (entry == Entry::kSurely || random.Below(offered_) < size()) {
    place = DrawUnheld(random);
  } else {
    return std::nullopt;
  }
  for (size_t i = 0; i < fields_.size(); ++i) fields_[i][place] = row.address[i];
  labels_[place] = label;
  serials_[place] = kNoSerial;
  arrivals_[place] = arrival;
  word_bytes_ += row.words.size() - words_[place].size();
  std::string(row.words).swap(words_[place]);  // Assigning would keep a longer row's room.
  return place;
}

size_t RowSample::Allocated(size_t more, size_t outputs) const {
  return std::max(size(), std::min(AllocatedRows(size() + more), Capacity(outputs)));
}

size_t RowSample::Bytes(size_t allocated, size_t fields) const {
  return allocated * ((fields + 4) * sizeof(double) + 2 * sizeof(std::string)) + word_bytes_;
}

void RowSample::Save(StateWriter& out) const {
  out.PutVector<double>(labels_);
  out.PutArray<uint64_t>(serials_);
  for (const std::vector<double>& field : fields_) out.PutArray<double>(field);
  out.Put<uint64_t>(offered_);
  out.PutArray<uint64_t>(arrivals_);
  for (const std::string& words : words_) out.PutString(words);
  out.PutVector<uint32_t>(held_);
}

void RowSample::Load(StateReader& in, uint32_t version, const Encoder& encoder, size_t classes,
                     uint64_t rows) {
  Widen(encoder.fields().size());
  Resize(in.GetSize(kMostCapacity, Bytes(1, fields_.size())));
  in.GetArray<double>(labels_);
  in.Require(std::ranges::all_of(labels_, [&](double label) { return IsLabel(label, classes); }),
             "a sampled row has a wrong label");
  in.GetArray<uint64_t>(serials_);
  for (size_t i = 0; i < fields_.size(); ++i) {
    in.GetArray<double>(fields_[i]);
    const auto fits = [&](double value) { return encoder.fields()[i].Admits(value); };
    in.Require(std::ranges::all_of(fields_[i], fits), "a sampled row has a wrong coordinate");
  }
  offered_ = version == 1 ? rows : GetCount(in);
  in.Require(size() > 0 && size() <= offered_ && offered_ <= rows,
             "the sample does not fit the rows");
  if (version == 1) return;
  in.GetArray<uint64_t>(arrivals_);
  for (std::string& words : words_) {
    words = in.GetString(kMaxRowWordBytes);
    word_bytes_ += words.size();
  }
  for (const uint32_t row : in.GetVector<uint32_t>(size() / 2)) {
    if (in.Require(row < size() && !is_held(row), "a held-out row does not exist")) Hold(row);
  }
}

}  // namespace sdm::table
