#include <cmath>
#include <cstdint>
#include <cstdlib>

#include "client/cli/csv/table_reader.h"
#include "tests/fuzz/fuzz_input.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  auto reader = sdm::cli::TableReader::Open(sdm::cli::FuzzInput(data, size), {});
  if (!reader.ok()) return 0;
  // A file that opens has been checked: every promised row follows, whole and finite.
  uint64_t rows = 0;
  for (sdm::cli::Row row; reader->Next(row).value(); ++rows) {
    if (row.cells.size() != reader->columns().size()) std::abort();
    for (const sdm::cli::Cell& cell : row.cells) {
      if (!std::isfinite(cell.number)) std::abort();
    }
  }
  if (rows != reader->row_count()) std::abort();
  return 0;
}
