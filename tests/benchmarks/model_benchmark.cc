// The table and continuous memories on one thread, in rows a second.

#include <numeric>

#include "benchmark/benchmark.h"
#include "core/continuous/continuous_memory.h"
#include "tests/core/continuous/signals.h"
#include "tests/core/table/tables.h"

namespace sdm::test {
namespace {

constexpr size_t kBatch = 256;
constexpr size_t kBatches = 16;  // Timed, after as many that fill the memory.

enum class Step { kLearn, kAnswer };

// Calls learn(first row) until the memory is full, and then times `step` on rows that are new to
// it.
void Run(benchmark::State& state, Step step, absl::FunctionRef<bool(size_t)> learn,
         absl::FunctionRef<bool(size_t)> answer) {
  size_t first = 0;
  for (; first < kBatches * kBatch; first += kBatch) learn(first);
  for ([[maybe_unused]] auto iteration : state) {
    if (!(step == Step::kLearn ? learn(first) : answer(first))) state.SkipWithError("refused");
    first += kBatch;
  }
  state.SetItemsProcessed(state.iterations() * static_cast<int64_t>(kBatch));
}

void Table(benchmark::State& state, Step step) {
  const table::Table rows = table::MakeTable(2 * kBatches * kBatch, [&](table::RowMaker& row) {
    double sum = row.Normal();
    for (int i = 0; i < 8; ++i) sum += std::sin(row.Put(std::to_string(i), row.Normal()) * (i % 3));
    row.Put("y", std::to_string(static_cast<int64_t>(std::abs(sum) * 2) % state.range(0)));
  });
  table::TableMemory memory = table::MemoryFor(rows);
  ThreadPool one_thread(1);
  Run(
      state, step, [&](size_t first) { return memory.Learn(rows.Slice(first, kBatch)).ok(); },
      [&](size_t first) { return memory.Predict(rows.Slice(first, kBatch), one_thread).ok(); });
}

// The data is some channels that follow the Lorenz system, and an address is their last four rows.
void Continuous(benchmark::State& state, ContinuousModelType model, Step step) {
  constexpr size_t kHistory = 4;
  const size_t width = state.range(0);
  const Reals path = Lorenz(2 * kBatches * kBatch + kHistory);
  const Reals mix = Uniform(3 * width, 1);
  Reals channels;
  for (size_t at = 0; at < path.size(); at += 3) {
    for (size_t i = 0; i < mix.size(); i += 3) {
      channels.push_back(std::sin(std::inner_product(&mix[i], &mix[i] + 3, &path[at], 0.0) / 10));
    }
  }
  channels = WithNoise(channels, 0.002);
  Reals addresses;
  for (size_t end = kHistory * width; end < channels.size(); end += width) {
    addresses.insert(addresses.end(), &channels[end - kHistory * width], &channels[end]);
  }
  ThreadPool one_thread(1);
  const ContinuousConfig config{.model = model,
                                .address_width = kHistory * width,
                                .data_width = width,
                                .locations = static_cast<size_t>(state.range(1))};
  ContinuousMemory memory = ContinuousMemory::Create(config, one_thread).value();
  const auto at = [&](size_t first) {
    return std::span(addresses).subspan(first * kHistory * width, kBatch * kHistory * width);
  };
  const auto write = [&](size_t first) {
    return memory
        .Write({at(first), std::span(channels).subspan((first + kHistory) * width, kBatch * width)})
        .ok();
  };
  Run(state, step, write, [&](size_t first) { return memory.Read(at(first)).ok(); });
}

void Once(benchmark::internal::Benchmark* benchmark) {
  benchmark->Iterations(kBatches)->Unit(benchmark::kMillisecond);
}

void Classes(benchmark::internal::Benchmark* benchmark) {
  benchmark->ArgName("classes")->Arg(2)->Arg(7)->Apply(Once);
}

void Sizes(benchmark::internal::Benchmark* benchmark) {
  benchmark->ArgNames({"channels", "locations"})
      ->Args({2, 100})
      ->Args({2, 4096})
      ->Args({62, 2048})
      ->Apply(Once);
}

BENCHMARK_CAPTURE(Table, learn, Step::kLearn)->Apply(Classes);
BENCHMARK_CAPTURE(Table, predict, Step::kAnswer)->Apply(Classes);
BENCHMARK_CAPTURE(Continuous, linear_write, ContinuousModelType::kLinear, Step::kLearn)
    ->Apply(Sizes);
BENCHMARK_CAPTURE(Continuous, linear_read, ContinuousModelType::kLinear, Step::kAnswer)
    ->Apply(Sizes);
BENCHMARK_CAPTURE(Continuous, paper_write, ContinuousModelType::kPaper, Step::kLearn)->Apply(Sizes);
BENCHMARK_CAPTURE(Continuous, paper_read, ContinuousModelType::kPaper, Step::kAnswer)->Apply(Sizes);

}  // namespace
}  // namespace sdm::test
