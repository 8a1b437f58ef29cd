#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "client/cli/files/output_file.h"
#include "sdm/bit_rows.h"

namespace sdm::cli {

// Streams an array of uint8_t, int64_t or double, whose shape is known up front, into a .npy file
// that appears only on Commit.
template <typename Element>
class NpyWriter {
 public:
  static absl::StatusOr<NpyWriter> Create(const std::string& path, std::vector<uint64_t> shape);

  // The next elements, row after row, in pieces of any size.
  absl::Status Append(std::span<const Element> elements);
  // The next rows, as one element of 0 or 1 a bit.
  absl::Status AppendBits(const client::BitRows& rows);
  // Fails unless the elements fill the shape.
  absl::Status Commit();

 private:
  NpyWriter(std::unique_ptr<OutputFile> file, uint64_t elements)
      : file_(std::move(file)), missing_(elements) {}

  std::unique_ptr<OutputFile> file_;
  uint64_t missing_;
};

extern template class NpyWriter<uint8_t>;
extern template class NpyWriter<int64_t>;
extern template class NpyWriter<double>;

}  // namespace sdm::cli
