#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/string_view.h"
#include "core/base/state_io.h"
#include "core/table/encoding/terms.h"
#include "core/table/learning/matrix.h"
#include "core/table/learning/rule.h"

namespace sdm::table {

// A location for each term of the texts and ids, with a weight for each output. Terms are words,
// pairs of words, runs of 3 or 4 characters, and ids past the limit for categories. Up to 16
// sampled rows are rehearsed for each new one. Once there is no room for more, new terms share
// locations by their hash, so that none goes unlearned.
class WordWeights {
 public:
  struct Scratch {
    std::vector<Term> terms;
    std::vector<Selection::Entry> selected;
    std::vector<float> sums;  // By output.
  };

  explicit WordWeights(bool is_number) : is_number_(is_number) {}

  // Leaves the votes in `scratch.sums`.
  void Read(absl::string_view words, Scratch& scratch) const;

  void Resize(size_t outputs) { weights_.Grow(weights_.rows(), outputs); }
  // Steps the selected weights against the error of their sum.
  void Write(absl::string_view words, Target target);

  // After words of `more_bytes` have been written.
  size_t Bytes(size_t more_bytes, size_t outputs) const;
  void Save(StateWriter& out) const;
  // After Resize.
  void Load(StateReader& in);

 private:
  size_t Capacity() const;
  std::optional<uint32_t> Find(uint32_t hash) const;
  void Sum(Scratch& scratch) const;

  bool is_number_;
  absl::flat_hash_map<uint32_t, uint32_t> location_by_hash_;
  // By location.
  std::vector<uint32_t> hashes_;
  std::vector<float> precisions_;  // How sure its weights are, over all outputs.
  Matrix weights_;
  Scratch scratch_;
};

}  // namespace sdm::table
