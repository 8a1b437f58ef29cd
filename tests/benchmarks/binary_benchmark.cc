// The binary memory's kernels at the classic size, on one thread. Each case reports `S/item`: how
// many of its items fit in S, the time to stream a 128 MB address table once.
//
// Usage: sdm_benchmarks [--benchmark_filter=REGEX] [INSTRUCTION_SET]

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstring>
#include <map>

#include "benchmark/benchmark.h"
#include "core/base/instruction_set.h"
#include "core/base/page_buffer.h"
#include "tests/core/binary/rows.h"

namespace sdm::test {
namespace {

constexpr uint32_t kBits = 1000;

template <typename Body>
double Seconds(const Body& body) {
  const auto start = std::chrono::steady_clock::now();
  body();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

// The fastest pass that we know how to make, so that no ratio is flattered: huge pages, libc's
// vectorised memchr, and the best of several tries.
double StreamSeconds() {
  static const double best = [] {
    const PageBuffer table = PageBuffer::Allocate(128'000'000).value();
    std::memset(table.As<char>(), 1, table.size());
    double seconds = 1e9;
    for (int pass = 0; pass < 15; ++pass) {
      seconds = std::min(seconds, Seconds([&] {
                           benchmark::DoNotOptimize(std::memchr(table.As<char>(), 0, table.size()));
                         }));
    }
    return seconds;
  }();
  return best;
}

enum class Variant { kRadius, kNearest, kStored };

BinaryMemory& ClassicMemory(Variant variant) {
  static ThreadPool one_thread(1);
  static std::map<Variant, std::unique_ptr<BinaryMemory>> memories;
  std::unique_ptr<BinaryMemory>& memory = memories[variant];
  if (memory != nullptr) return *memory;

  BinaryOptions options{.address_bits = kBits, .locations = 1'000'000};
  (variant == Variant::kNearest ? options.nearest : options.radius) =
      variant == Variant::kNearest ? 1072 : 451;
  if (variant == Variant::kStored) options.addresses = AddressKind::kIndependent;
  memory = MakeMemory(options, one_thread);
  if (variant == Variant::kRadius) {  // The others are only scanned.
    Random random(0, 0);
    const Rows items = RandomRows(10'000, kBits, random);
    Write(*memory, items, items);
  }
  return *memory;
}

// Times `body` on fresh cues, so that no counter row is still in the cache.
template <typename Body>
void Run(benchmark::State& state, const Body& body) {
  const double stream_seconds = StreamSeconds();
  static Random random(1, 0);
  const int64_t batch = state.range(0);
  double seconds = 0;
  for ([[maybe_unused]] auto iteration : state) {
    const Packed cues(RandomRows(batch, kBits, random));
    const double elapsed = Seconds([&] { body(cues.view()); });
    state.SetIterationTime(elapsed / static_cast<double>(batch));
    seconds += elapsed;
  }
  state.counters["S/item"] =
      stream_seconds * static_cast<double>(state.iterations() * batch) / seconds;
}

void Select(benchmark::State& state, Variant variant) {
  const BinaryMemory& memory = ClassicMemory(variant);
  Run(state, [&](PackedRows rows) {
    std::vector<Cue> cues(rows.size());
    for (size_t i = 0; i < cues.size(); ++i) cues[i].bits = rows[i];
    benchmark::DoNotOptimize(memory.selector().Select(cues));
  });
}

void WholeRead(benchmark::State& state, ReadRule rule) {
  const BinaryMemory& memory = ClassicMemory(Variant::kRadius);
  Run(state,
      [&](PackedRows cues) { benchmark::DoNotOptimize(Recall(memory, cues, {.rule = rule})); });
}

void WholeWrite(benchmark::State& state) {
  BinaryMemory& memory = ClassicMemory(Variant::kRadius);
  Run(state, [&](PackedRows rows) { memory.Apply(memory.PlanWrite({rows, rows}, 0).value()); });
}

// Times are per item. The counts are fixed, so that writes do not fill the memory.
void Batches(benchmark::internal::Benchmark* benchmark) {
  benchmark->Arg(256)->Iterations(6)->UseManualTime()->Unit(benchmark::kMicrosecond);
}

void Singles(benchmark::internal::Benchmark* benchmark) {
  benchmark->Arg(1)->Iterations(500)->UseManualTime()->Unit(benchmark::kMicrosecond);
}

BENCHMARK_CAPTURE(Select, generated, Variant::kRadius)->Apply(Singles);
BENCHMARK_CAPTURE(Select, generated, Variant::kRadius)->Apply(Batches);
BENCHMARK_CAPTURE(Select, nearest, Variant::kNearest)->Apply(Batches);
BENCHMARK_CAPTURE(Select, stored, Variant::kStored)->Apply(Singles);
BENCHMARK_CAPTURE(Select, stored, Variant::kStored)->Apply(Batches);
BENCHMARK_CAPTURE(WholeRead, sum, ReadRule::kSum)->Apply(Singles);
BENCHMARK_CAPTURE(WholeRead, sum, ReadRule::kSum)->Apply(Batches);
BENCHMARK_CAPTURE(WholeRead, centred, ReadRule::kCentred)->Apply(Batches);
BENCHMARK_CAPTURE(WholeRead, log_odds, ReadRule::kLogOdds)->Apply(Batches);
BENCHMARK_CAPTURE(WholeRead, rogers, ReadRule::kRogers)->Apply(Singles);
BENCHMARK(WholeWrite)->Apply(Singles);
BENCHMARK(WholeWrite)->Apply(Batches);

}  // namespace
}  // namespace sdm::test

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  if (const absl::Status status = argc > 1 ? sdm::UseInstructionSet(argv[1]) : absl::OkStatus();
      !status.ok()) {
    std::fprintf(stderr, "%s\n", status.ToString().c_str());
    return 2;
  }
  benchmark::AddCustomContext("instruction set", sdm::CurrentInstructionSet());
  benchmark::AddCustomContext("S in ms", std::to_string(1e3 * sdm::test::StreamSeconds()));
  benchmark::RunSpecifiedBenchmarks();
}
