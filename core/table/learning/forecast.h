#pragma once

#include <vector>

#include "core/base/state_io.h"
#include "core/table/learning/mixer.h"
#include "core/table/types/checks.h"

namespace sdm::table {

// What was predicted for a row. Both lists have an entry for each output that there was.
struct Forecast {
  std::vector<Votes> votes;
  std::vector<double> values;  // Each class's probability, or the one number.
  float spread = 0;            // Of a number among the nearest rows.

  static size_t Bytes(size_t outputs) { return outputs * (sizeof(Votes) + sizeof(double)); }

  void Save(StateWriter& out) const {
    out.Put<float>(spread);
    out.PutVector<double>(values);
    for (const Votes& of_output : votes) out.PutArray<float>(of_output);
  }
  void Load(StateReader& in, size_t most_outputs) {
    spread = GetFinite<float>(in);
    values.resize(in.GetSize(most_outputs, Bytes(1)));
    in.Require(!values.empty(), "a prediction is empty");
    GetFinite<double>(in, values);
    votes.resize(values.size());
    for (Votes& of_output : votes) GetFinite<float>(in, of_output);
  }
};

}  // namespace sdm::table
