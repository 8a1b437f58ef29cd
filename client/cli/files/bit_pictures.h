#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "sdm/bit_rows.h"

namespace sdm::cli {

struct BitPicture {
  std::string caption;
  const client::BitRows* rows;  // Not owned.
  size_t row = 0;
};

struct DrawOptions {
  // Bits in each line of a picture. With 0, a square, or else the nearest wide rectangle.
  size_t picture_width = 0;
  // Pictures that do not fit beside each other go below.
  size_t terminal_columns = 100;
};

// Draws rows as framed pictures, side by side under their captions: UTF-8 lines in which each
// character shows two bits, one above the other.
std::string DrawBitRows(const std::vector<BitPicture>& pictures, const DrawOptions& options = {});

}  // namespace sdm::cli
