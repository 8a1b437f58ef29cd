#pragma once

#include <algorithm>
#include <cstddef>

#include "absl/strings/string_view.h"

// The cells of an sdm.v1.TableColumn, whose texts may be listed or packed. These are templates so
// that this folder needs no protobuf.
namespace sdm {

int CountTexts(const auto& column) { return column.texts_size() + column.text_ends_size(); }
int CountCells(const auto& column) { return column.numbers_size() + CountTexts(column); }

absl::string_view TextAt(const auto& column, int row) {
  if (row < column.texts_size()) return column.texts(row);
  row -= column.texts_size();
  const absl::string_view all = column.packed_texts();
  const size_t end = std::min<size_t>(column.text_ends(row), all.size());
  const size_t begin = row == 0 ? 0 : std::min<size_t>(column.text_ends(row - 1), end);
  return {all.data() + begin, end - begin};
}

void PackText(absl::string_view text, auto& column) {
  column.add_text_ends(column.mutable_packed_texts()->append(text.data(), text.size()).size());
}

void ClearCells(auto& column) {
  column.clear_numbers();
  column.clear_texts();
  column.clear_packed_texts();
  column.clear_text_ends();
}

}  // namespace sdm
