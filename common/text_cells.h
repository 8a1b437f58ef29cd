#pragma once

#include <algorithm>
#include <cstddef>
#include <iterator>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "common/quoted.h"

// The cells of an sdm.v1.TableColumn, whose texts may be listed or packed. These are templates so
// that this folder needs no protobuf.
namespace sdm {

int CountTexts(const auto& column) { return column.texts_size() + column.text_ends_size(); }
int CountCells(const auto& column) { return column.numbers_size() + CountTexts(column); }

// Fails unless the columns are of one length, and each has numbers or texts but not both. Errors
// call a column by the name of its counterpart in `named`.
absl::Status CheckShape(const auto& columns, const auto& named) {
  const auto name = [&](int i) { return QuotedCell(named[i].name()); };
  for (int i = 0; i < std::ssize(columns); ++i) {
    if (columns[i].numbers_size() > 0 && CountTexts(columns[i]) > 0) {
      return absl::InvalidArgumentError(
          absl::StrCat("column ", name(i), " has both numbers and texts; give one"));
    }
    if (CountCells(columns[i]) != CountCells(columns[0])) {
      return absl::InvalidArgumentError(absl::StrCat("column ", name(i), " has ",
                                                     CountCells(columns[i]), " cells, but column ",
                                                     name(0), " has ", CountCells(columns[0])));
    }
  }
  return absl::OkStatus();
}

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
