#include <cstdint>
#include <cstdlib>
#include <string>

#include "client/cli/files/bit_file.h"
#include "client/cli/files/bit_text.h"
#include "tests/fuzz/fuzz_input.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const auto rows = sdm::cli::ReadTextBits(*sdm::cli::FuzzInput(data, size));
  if (!rows.ok()) return 0;
  // Whatever was read survives being written and read again.
  std::string text;
  for (size_t row = 0; row < rows->size(); ++row) text += sdm::cli::BitRowText(*rows, row) + '\n';
  if (sdm::cli::ReadTextBits(*sdm::cli::InputFile::FromBytes("copy", text)) != rows) std::abort();
  return 0;
}
