#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

// What a table file holds, and what a caller may say about how to read it.
namespace sdm::cli {

// A column is kMissing if it has no value at all.
enum class CellType { kMissing, kNumber, kBoolean, kDate, kText };

struct Cell {
  CellType type = CellType::kMissing;  // Its column's type, or kMissing.
  // A finite number; 0 or 1 for a boolean; seconds since 1970-01-01 UTC for a date.
  double number = 0;
  // As in the file, whatever the type: trimmed UTF-8 in normal form C.
  std::string text;
};

struct Row {
  uint64_t line = 0;  // Where the row begins, from 1.
  std::vector<Cell> cells;
};

enum class DecimalMark { kPoint, kComma };
enum class DateOrder { kDayFirst, kMonthFirst, kYearFirst };

struct Column {
  std::string name;
  bool named = true;  // If not, as with a saved index, `name` is "column1" and so on.
  CellType type = CellType::kMissing;
  std::string unit;                        // What stands beside each number, such as "kg" or "$".
  std::optional<std::string> memory_unit;  // See TableOptions::units.
  // Without these, a cell that depends on them is an error.
  std::optional<DecimalMark> decimal_mark;
  std::optional<DateOrder> date_order;
  std::vector<std::string> names;  // See TableOptions::names.
};

// Whatever is not set is decided from the file.
struct TableOptions {
  // Set by the flags of table_flags.h, which messages name as the mend.
  std::optional<char> delimiter;
  std::optional<uint64_t> header_line;  // 0 if the file has no header.
  std::vector<uint64_t> skip_lines;
  std::vector<std::string> missing_words;
  std::optional<DecimalMark> decimal_mark;
  std::optional<DateOrder> date_order;

  // Types by column name, matched as FindColumn does. The last one wins, and names that the file
  // lacks are ignored. kText takes any cell.
  std::vector<std::pair<std::string, CellType>> types;
  // Columns that are not used, and so take any cell. Each entry is read as NamesIn reads it.
  std::vector<std::string> ignored;
  // Columns, each with a word that usually means missing but is a name there, such as "NA".
  std::vector<std::pair<std::string, std::string>> names;
  // Whether a column of codes such as 01234 and 98765 is text.
  bool find_codes = false;
  // Whether the memory's earlier files had a decimal comma. It settles what this one leaves open.
  bool usual_decimal_comma = false;
  // The memory's columns, each with the unit that its first file had there, or "".
  std::vector<std::pair<std::string, std::string>> units;
  // The type of the columns that `types` does not name.
  std::optional<CellType> other_type;
  // The caller's flag that makes a column text, with {} for its name, as in "--type {}=category".
  // Messages offer it for a column whose type was decided from the file.
  std::string text_flag;

  // Do not wait for the end of a pipe: decide from the rows that arrive in its first moments, and
  // check the later ones as they are read.
  bool follow = false;
};

}  // namespace sdm::cli
