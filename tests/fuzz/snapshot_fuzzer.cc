// A snapshot file. Seeds: make_seeds.py.

#include <cstdint>
#include <cstdlib>

#include "server/kinds.h"
#include "server/memory/snapshot.h"
#include "tests/fuzz/sealed.h"

namespace sdm::server {
namespace {

absl::StatusOr<MemoryState> Load(absl::string_view file, const Host& host) {
  StringSource source(file);
  SnapshotReader reader(source);
  const absl::StatusOr<SnapshotHeader> header = reader.ReadHeader();
  if (!header.ok()) return header.status();
  return reader.ReadState(*header, host);
}

std::string Save(MemoryState& state) {
  StringSink sink;
  StateWriter out(sink);
  BeginSnapshot(state, absl::UnixEpoch(), out)();
  return std::move(sink.bytes());
}

// Whatever loads must save to something that loads to the same.
void Check(absl::string_view file) {
  static ThreadPool pool(1);
  Budget budget(kFuzzBudgetBytes);
  absl::StatusOr<MemoryState> state = Load(file, {kAllKinds, pool, budget});
  if (!state.ok()) {
    if (budget.reserved() != 0) std::abort();
    return;
  }
  const std::string saved = Save(*state);
  Budget unlimited(SIZE_MAX);
  absl::StatusOr<MemoryState> again = Load(Sealed(saved), {kAllKinds, pool, unlimited});
  if (!again.ok() || Save(*again) != saved) std::abort();
}

}  // namespace
}  // namespace sdm::server

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const absl::string_view input(reinterpret_cast<const char*>(data), size);
  sdm::server::Check(input);
  sdm::server::Check(sdm::server::Sealed(input));
  return 0;
}
