#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <string>
#include <vector>

// What passes between the encoder, which makes addresses, and the locations, which they select.
namespace sdm::table {

// An address has one coordinate for each field. A column is one field, but a date is four.
using Address = std::span<const double>;

struct Row {
  std::vector<double> address;
  std::string words;  // See encoding/terms.h.
};

inline constexpr double kMissing = -std::numeric_limits<double>::infinity();
// The coordinate of a category that the encoder does not know. Known ones count from 0.
inline constexpr double kUnseen = -1;

// The locations that an address selects, and how strongly. A location's weights count, and learn,
// in proportion to its activation.
struct Selection {
  struct Entry {
    uint32_t location;
    float activation;
  };

  std::vector<Entry> entries;
  // The first entries are boxes and the next ones categories: a row is in these or is not. The
  // rest are graded, such as the slopes, whose activation follows a number.
  size_t boxes = 0;
  size_t boxes_and_categories = 0;
};

}  // namespace sdm::table
