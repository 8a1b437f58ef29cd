#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "client/cli/files/input_file.h"

namespace sdm::cli {

inline constexpr absl::string_view kNpyMagic = "\x93NUMPY";

// What stands before the elements in a NumPy .npy file.
struct NpyHeader {
  std::string type;  // NumPy's `descr`, such as "<f8".
  bool fortran_order = false;
  std::vector<uint64_t> shape;

  // As Python prints it: "(3, 4)" or "(3,)".
  std::string ShapeText() const;
};

// Reads format versions 1 to 3 from a file that begins with kNpyMagic, up to the first element.
absl::StatusOr<NpyHeader> ReadNpyHeader(InputFile& file);

// The header in format version 1.
std::string FormatNpyHeader(const NpyHeader& header);

}  // namespace sdm::cli
