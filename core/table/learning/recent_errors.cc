#include "core/table/learning/recent_errors.h"

#include <algorithm>
#include <array>
#include <bit>
#include <limits>

#include "core/table/learning/kernels.h"
#include "core/table/types/checks.h"

namespace sdm::table {

RecentErrors::Trial RecentErrors::Try(const Box& box) const {
  std::array<BlockBits, kCapacity / kRowsPerBlockBits> matches;
  MatchRows(box, coordinates_.data(), kCapacity, matches.data());
  std::array<uint16_t, kCapacity> rows;
  Trial trial;
  for (size_t group = 0; group < matches.size(); ++group) {
    for (size_t lane = 0; lane < kBlockRows; ++lane) {
      for (uint64_t bits = matches[group][lane]; bits != 0; bits &= bits - 1) {
        rows[trial.hits++] = group * kRowsPerBlockBits + std::countr_zero(bits) * kBlockRows + lane;
      }
    }
  }
  for (size_t first = 0; first < outputs_; first += kLanes) {
    const Lanes* errors = &errors_[first / kLanes * kCapacity];
    std::array<Lanes, 4> parts = {};  // One running sum would wait on itself.
    size_t i = 0;
    for (; i + parts.size() <= trial.hits; i += parts.size()) {
#pragma GCC unroll 4
      for (size_t part = 0; part < parts.size(); ++part) parts[part] += errors[rows[i + part]];
    }
    for (; i < trial.hits; ++i) parts[0] += errors[rows[i]];
    const Lanes sums = (parts[0] + parts[1]) + (parts[2] + parts[3]);
    for (size_t lane = 0; lane < std::min(kLanes, outputs_ - first); ++lane) {
      trial.gain += double{sums[lane]} * sums[lane] / (trial.hits + 1);
    }
  }
  return trial;
}

void RecentErrors::Resize(size_t fields, size_t outputs) {
  coordinates_.reserve(fields * kCapacity);
  while (coordinates_.size() < fields * kCapacity) {
    coordinates_.insert(coordinates_.end(), size(), kMissing);
    coordinates_.insert(coordinates_.end(), kCapacity - size(),
                        std::numeric_limits<double>::quiet_NaN());
  }
  outputs_ = outputs;
  errors_.reserve(Cells(outputs));
  errors_.resize(Cells(outputs));
}

void RecentErrors::Add(Address address, std::span<const float> errors) {
  const size_t row = added_ % kCapacity;
  for (size_t i = 0; i < address.size(); ++i) coordinates_[i * kCapacity + row] = address[i];
  Update(added_++, errors);
}

void RecentErrors::Update(uint64_t serial, std::span<const float> errors) {
  if (serial >= added_ || added_ - serial > kCapacity) return;
  for (size_t i = 0; i < outputs_; ++i) {
    errors_[i / kLanes * kCapacity + serial % kCapacity][i % kLanes] = errors[i];
  }
}

void RecentErrors::Save(StateWriter& out) const {
  out.Put<uint64_t>(added_);
  out.PutArray<double>(coordinates_);
  std::array<float, kCapacity> errors;
  for (size_t i = 0; i < outputs_; ++i) {
    for (size_t row = 0; row < kCapacity; ++row) {
      errors[row] = errors_[i / kLanes * kCapacity + row][i % kLanes];
    }
    out.PutArray<float>(errors);
  }
}

void RecentErrors::Load(StateReader& in) {
  added_ = GetCount(in);
  in.GetArray<double>(coordinates_);  // These are only ever compared, so any bits will do.
  std::array<float, kCapacity> errors;
  for (size_t i = 0; i < outputs_; ++i) {
    GetFinite<float>(in, errors);
    for (size_t row = 0; row < kCapacity; ++row) {
      errors_[i / kLanes * kCapacity + row][i % kLanes] = errors[row];
    }
  }
}

}  // namespace sdm::table
