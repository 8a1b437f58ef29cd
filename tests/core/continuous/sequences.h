#pragma once

#include <gtest/gtest.h>

#include "absl/strings/str_cat.h"
#include "core/continuous/sequence/score.h"
#include "core/continuous/sequence/sequence_memory.h"
#include "tests/core/continuous/signals.h"

// Sequence memories for tests.
namespace sdm::test::sequences {

inline ThreadPool& Pool() {
  static ThreadPool pool(2);
  return pool;
}

inline SequenceConfig Config(size_t columns, size_t history = 0,
                             const ContinuousConfig& memory = {}) {
  SequenceConfig config{.history = history, .memory = memory};
  for (size_t i = 0; i < columns; ++i) config.columns.push_back(absl::StrCat("c", i));
  return config;
}

inline SequenceMemory Create(size_t columns, size_t history = 0,
                             const ContinuousConfig& memory = {}) {
  return SequenceMemory::Create(Config(columns, history, memory), Pool()).value();
}

inline std::span<const double> Rows(const Reals& values, size_t width, size_t first, size_t count) {
  return std::span(values).subspan(first * width, count * width);
}

inline Forecast ForecastOf(const SequenceMemory& memory, std::span<const double> cue, size_t steps,
                           double interval = 0) {
  Rollout rollout = memory.Start(cue).value();
  return memory.Continue(rollout, steps, interval).value();
}

inline Reals Predict(const SequenceMemory& memory, std::span<const double> cue, size_t steps) {
  return ForecastOf(memory, cue, steps).rows;
}

inline Score ScoreOf(const SequenceMemory& memory, std::span<const double> rows, size_t steps = 1) {
  Score score = Score::Start(memory, steps).value();
  EXPECT_TRUE(score.Add(memory, rows).ok());
  return score;
}

}  // namespace sdm::test::sequences
