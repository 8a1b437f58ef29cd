#include "server/rows/columns.h"

#include <algorithm>

#include "absl/strings/str_split.h"
#include "common/status_macros.h"
#include "common/text_cells.h"
#include "server/rows/cells.h"

namespace sdm::rows {
namespace {

bool IsWellPacked(const v1::TableColumn& column) {
  const std::string& all = column.packed_texts();
  const auto& ends = column.text_ends();
  const auto is_in_character = [&](uint32_t end) { return (all[end] & 0xC0) == 0x80; };
  if (ends.empty()) return all.empty();
  return column.texts().empty() && *ends.rbegin() == all.size() && std::ranges::is_sorted(ends) &&
         std::ranges::none_of(ends, is_in_character);
}

}  // namespace

absl::Status CheckFormat(const v1::RowFormat& format) {
  constexpr int kMaxMissingWords = 256;
  if (format.missing_words_size() > kMaxMissingWords) {
    return Invalid("there are over ", kMaxMissingWords, " words for missing");
  }
  const auto is_spelled = [](const auto& message) {
    return v1::DecimalMark_IsValid(message.decimal_mark()) &&
           v1::DateOrder_IsValid(message.date_order());
  };
  const auto is_valid = [&](const v1::ColumnSpec& spec) {
    return is_spelled(spec) && v1::ColumnType_IsValid(spec.type()) &&
           spec.categories_like_missing_size() <= std::ssize(kWordsForMissing);
  };
  if (is_spelled(format) && std::ranges::all_of(format.types(), is_valid) &&
      std::ranges::all_of(format.columns(), is_valid)) {
    return absl::OkStatus();
  }
  return Invalid("format has a type, a decimal_mark or a date_order that is unknown");
}

void AddNote(const std::string& column, absl::string_view text, Notes& notes, bool warns) {
  constexpr int kMostNotes = 1000;
  if (notes.size() == kMostNotes) return;
  v1::Note& note = *notes.Add();
  note.set_column(column);
  note.set_text(column.empty() ? std::string(text)
                               : absl::StrCat("column ", QuotedCell(column), " ", text));
  note.set_warns(warns);
}

absl::StatusOr<int> CountRows(const Columns& batch, const v1::RowFormat& format) {
  SDM_RETURN_IF_ERROR(CheckFormat(format));
  if (batch.empty() || batch.size() != format.columns_size()) {
    return Invalid("the batch has ", batch.size(), " columns, and the survey's rows have ",
                   format.columns_size());
  }
  for (int column = 0; column < batch.size(); ++column) {
    if (IsWellPacked(batch[column])) continue;
    return Invalid("in column ", QuotedCell(format.columns(column).name()),
                   ", text_ends must rise to the size of packed_texts, end no cell inside a "
                   "character, and come without texts");
  }
  SDM_RETURN_IF_ERROR(CheckShape(batch, format.columns()));
  return CountCells(batch[0]);
}

absl::StatusOr<Header> Header::Of(const Columns& batch) {
  if (batch.empty()) return Invalid("the batch has no columns");
  if (batch.size() > kMaxColumns) {
    return Invalid("the batch has ", batch.size(), " columns; the limit is ", kMaxColumns);
  }
  Header header;
  absl::flat_hash_map<std::string, int> repeats;
  std::string buffer;
  for (const v1::TableColumn& column : batch) {
    std::string name(Clean(column.name(), buffer));
    header.is_named_.push_back(!name.empty());
    if (name.empty()) name = absl::StrCat("column", header.size() + 1);
    std::string unique = name;
    while (!header.index_.Add(unique)) unique = absl::StrCat(name, ".", ++repeats[name]);
    header.names_.push_back(std::move(unique));
  }
  return header;
}

bool Header::has_names() const { return std::ranges::count(is_named_, true) > 0; }

absl::StatusOr<int> Header::Require(absl::string_view name) const {
  std::string buffer;
  if (const std::optional<int> column = Find(Clean(name, buffer))) return *column;
  constexpr size_t kMostListedBytes = 600;
  std::string list;
  for (const std::string& other : names_) {
    const bool fits = list.size() + other.size() <= kMostListedBytes;
    absl::StrAppend(&list, list.empty() ? "" : ", ", fits ? absl::Utf8SafeCEscape(other) : "...");
    if (!fits) break;
  }
  return Invalid("the table has no column ", QuotedCell(name), "; it has ", list);
}

absl::StatusOr<std::vector<int>> Header::RequireAll(const Strings& lists) const {
  std::vector<int> columns;
  for (const std::string& list : lists) {
    std::vector<absl::string_view> names = {list};
    if (!Find(list)) names = absl::StrSplit(list, ',', absl::SkipEmpty());
    for (const absl::string_view name : names) {
      SDM_ASSIGN_OR_RETURN(columns.emplace_back(), Require(name));
    }
  }
  return columns;
}

absl::Status Header::Declare(v1::RowFormat& format) const {
  if (format.columns_size() == size()) return absl::OkStatus();
  if (!format.columns().empty()) return Invalid("format is from a survey of other columns");
  for (const std::string& name : names_) format.add_columns()->set_name(name);
  const auto declare = [&](int column, v1::ColumnType type, double period) {
    v1::ColumnSpec& spec = *format.mutable_columns(column);
    if (spec.type() != v1::COLUMN_TYPE_UNSPECIFIED &&
        (spec.type() != type || spec.period() != period)) {
      return Invalid("the flags disagree on column ", QuotedCell(spec.name()),
                     "; give it one type, or ignore it");
    }
    spec.set_type(type);
    spec.set_period(period);
    return absl::OkStatus();
  };
  for (const v1::ColumnSpec& given : format.types()) {
    SDM_ASSIGN_OR_RETURN(const int column, Require(given.name()));
    SDM_RETURN_IF_ERROR(declare(column, given.type(), given.period()));
  }
  SDM_ASSIGN_OR_RETURN(const std::vector<int> ignored, RequireAll(format.ignored()));
  for (const int column : ignored) {
    SDM_RETURN_IF_ERROR(declare(column, v1::COLUMN_TYPE_IGNORED, 0));
  }
  return absl::OkStatus();
}

}  // namespace sdm::rows
