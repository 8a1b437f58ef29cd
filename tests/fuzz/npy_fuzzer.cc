#include <cstdint>
#include <cstdlib>

#include "client/cli/files/npy_reader.h"
#include "tests/fuzz/fuzz_input.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const auto rows = sdm::cli::ReadNpyBits(*sdm::cli::FuzzInput(data, size));
  // Every bit takes at least a byte of the file.
  if (rows.ok() && (rows->empty() || rows->size() * rows->width() > size)) std::abort();
  return 0;
}
