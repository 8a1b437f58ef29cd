#include "server/rows/table_reader.h"

#include <algorithm>
#include <cmath>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "common/status_macros.h"
#include "server/rows/cells.h"
#include "server/rows/numbers.h"
#include "server/rows/words.h"

namespace sdm::rows {
namespace {

constexpr absl::string_view kMakeCategory = "--type {}=category if the column holds categories";

absl::Status ReadCells(CellReader& reader, v1::ColumnType type, const std::vector<bool>& is_kept,
                       stored::TableCells& out) {
  for (int row = 0; row < std::ssize(is_kept); ++row) {
    if (type == v1::COLUMN_TYPE_CATEGORY) {
      const absl::string_view name = reader.Name(row).substr(0, table::kMaxFreeTextBytes);
      if (is_kept[row]) out.add_names(name.data(), name.size());
      continue;
    }
    if (type == v1::COLUMN_TYPE_TEXT) {
      if (is_kept[row]) out.add_names(WordsOf(reader.Name(row), table::kMaxFreeTextBytes));
      continue;
    }
    SDM_ASSIGN_OR_RETURN(const double number, reader.Number(row));
    if (!is_kept[row] || type == v1::COLUMN_TYPE_UNSPECIFIED) continue;
    if (type == v1::COLUMN_TYPE_BOOLEAN) {
      out.add_names(std::isnan(number) ? "" : number != 0 ? "true" : "false");
    } else {
      out.add_numbers(number);
    }
  }
  return absl::OkStatus();
}

// Warns of the first name that differs from an earlier one in letter case alone, and counts as it.
void WarnOfMergedNames(const std::string& column, const Strings& names,
                       const table::Dictionary* known, Notes& notes) {
  absl::flat_hash_set<absl::string_view> seen;
  absl::flat_hash_map<std::string, absl::string_view> first_by_key;
  for (const std::string& name : names) {
    if (name.size() > table::kMaxTextBytes || !seen.insert(name).second) continue;
    const std::optional<uint32_t> index = known != nullptr ? known->Find(name) : std::nullopt;
    const absl::string_view first =
        index ? absl::string_view(known->names()[*index])
              : first_by_key.emplace(KeyWithoutCase(name), name).first->second;
    if (first == name || !absl::EqualsIgnoreCase(first, name)) continue;
    AddWarning(column,
               absl::StrCat("has names that differ only in letter case, such as ",
                            QuotedCell(first), " and ", QuotedCell(name),
                            ", and they count as one; to keep them apart, learn with --match-case"),
               notes);
    return;
  }
}

}  // namespace

TableReader::TableReader(TableSchema schema, v1::RowFormat format, v1::SurveyPurpose purpose)
    : schema_(std::move(schema)),
      format_(std::move(format)),
      purpose_(purpose),
      is_surveyed_(!format_.columns().empty()),
      first_config_(is_to_predict() ? "" : config().SerializeAsString()) {}

absl::StatusOr<TableReader> TableReader::Begin(TableSchema schema, const Columns& first,
                                               v1::RowFormat format, v1::SurveyPurpose purpose,
                                               const Strings& kept) {
  TableReader reader(std::move(schema), std::move(format), purpose);
  SDM_ASSIGN_OR_RETURN(const Header header, Header::Of(first));
  SDM_RETURN_IF_ERROR(header.Declare(reader.format_));
  if (reader.needs_label() && !reader.is_surveyed_) {
    SDM_RETURN_IF_ERROR(header.Require(reader.config().label()).status());
  }
  for (const std::string& name : kept) {
    SDM_ASSIGN_OR_RETURN(reader.kept_.emplace_back(), header.Require(name));
  }
  SDM_RETURN_IF_ERROR(reader.FindKey(header));
  if (purpose == v1::SURVEY_PURPOSE_UNSPECIFIED && reader.format_.add_unknown_columns()) {
    reader.AddColumns(header);
  }
  SDM_RETURN_IF_ERROR(reader.MatchColumns(header));
  SDM_RETURN_IF_ERROR(reader.CheckNoneIsAbsent());
  for (int i = 0; i < header.size() && !reader.is_surveyed_; ++i) {
    v1::ColumnSpec& spec = *reader.format_.mutable_columns(i);
    const int target = reader.targets_[i];
    const bool has_values =
        target != kUnused && target != reader.label() && reader.schema_.learned[target];
    // A column that has never had a value says nothing, whatever its type.
    if (reader.is_to_predict() && !has_values) {
      spec.set_type(v1::COLUMN_TYPE_IGNORED);
    } else if (target != kUnused) {
      SDM_RETURN_IF_ERROR(reader.schema_.Complete(target, spec));
    }
    // Once a column has its type, only numbers that come as text have a spelling to find.
    const bool is_settled =
        has_values && reader.config().columns(target).type() == spec.type() &&
        (table::HasNames(ToCoreType(spec.type())) || !first[i].numbers().empty());
    reader.survey_.AddColumn(/*skipped=*/spec.type() == v1::COLUMN_TYPE_IGNORED || is_settled);
  }
  return reader;
}

absl::Status TableReader::FindKey(const Header& header) {
  const std::optional<int> label = header.Find(config().label());
  if (!format_.key().empty()) {
    if (!is_to_predict() && !is_by_key()) {
      return Invalid("rows to learn have no key; give one with rows to remember or to label");
    }
    SDM_ASSIGN_OR_RETURN(key_, header.Require(format_.key()));
  } else if (is_by_key()) {
    if (!config().key_column().empty()) key_ = header.Find(config().key_column());
    if (!key_ && label && header.size() == 2) key_ = 1 - *label;
    if (!key_) return Invalid("the table has no column of keys, or several; name it with --key");
  }
  if (key_ && key_ == label) return Invalid("the label cannot be the key");
  return absl::OkStatus();
}

void TableReader::AddColumns(const Header& header) {
  const ColumnNames names = NamesOf(config());
  for (int i = 0; i < header.size(); ++i) {
    const v1::ColumnSpec& spec = format_.columns(i);
    if (spec.type() == v1::COLUMN_TYPE_IGNORED || header.IsSavedIndex(i)) continue;
    if (names.Find(spec.name())) continue;
    schema_.config.add_columns()->set_name(spec.name());
    schema_.learned.push_back(false);
    if (!is_surveyed_) AddNote(spec.name(), "is added to the memory", notes_);
  }
}

absl::Status TableReader::MatchColumns(const Header& header) {
  const ColumnNames names = NamesOf(config());
  std::vector<bool> is_taken(label() + 1);
  for (const v1::ColumnSpec& spec : format_.columns()) {
    targets_.push_back(names.FindExactly(spec.name()).value_or(kUnused));
    if (targets_.back() != kUnused) is_taken[targets_.back()] = true;
  }
  std::vector<std::string> unknown;
  for (int i = 0; i < header.size(); ++i) {
    v1::ColumnSpec& spec = *format_.mutable_columns(i);
    const bool is_ignored = spec.type() == v1::COLUMN_TYPE_IGNORED;
    if (targets_[i] == kUnused && !is_surveyed_) {
      const std::optional<int> similar = names.Find(spec.name());
      if (similar && !is_taken[*similar]) targets_[i] = *similar;
      if (similar) is_taken[*similar] = true;
    }
    if (is_by_key() && targets_[i] != label()) targets_[i] = kUnused;
    if (targets_[i] != kUnused) continue;
    spec.set_type(v1::COLUMN_TYPE_IGNORED);
    if (is_by_key() || i == key_) continue;
    if (is_ignored || header.IsSavedIndex(i) || std::ranges::count(kept_, i) > 0) continue;
    const std::string name = QuotedCell(spec.name());
    if (!format_.skip_unknown_columns()) {
      return Invalid("the memory has no column ", name,
                     names.Find(spec.name()) ? " beside the one that is named like it" : "",
                     "; correct the header, or pass --ignore ", name,
                     needs_label() && !names.Find(spec.name()) ? ", or --add-columns" : "");
    }
    constexpr size_t kMostListed = 40;
    if (unknown.size() == kMostListed) unknown.emplace_back("...");
    if (unknown.size() < kMostListed) unknown.push_back(name);
  }
  if (!unknown.empty()) {
    AddNote("", "not used, since the memory has no such column: " + absl::StrJoin(unknown, ", "),
            notes_);
  }
  return absl::OkStatus();
}

absl::Status TableReader::CheckNoneIsAbsent() const {
  std::vector<bool> is_present(label() + 1);
  for (const int target : targets_) {
    if (target != kUnused) is_present[target] = true;
  }
  if (needs_label() && !is_present[label()]) {
    return Invalid("the table lacks the label ", QuotedCell(config().label()));
  }
  std::vector<std::string> absent;
  for (int i = 0; i < label() && format_.require_all_columns() && !is_by_key(); ++i) {
    const v1::ColumnSpec& known = config().columns(i);
    const bool is_used =
        known.type() != v1::COLUMN_TYPE_IGNORED && (!is_to_predict() || schema_.learned[i]);
    if (is_used && !is_present[i]) absent.push_back(QuotedCell(known.name()));
  }
  if (!absent.empty()) {
    return Invalid("the table lacks the memory's column", absent.size() > 1 ? "s " : " ",
                   absl::StrJoin(absent, ", "),
                   "; correct the header, or pass --allow-absent-columns");
  }
  if (std::ranges::count(is_present, true) > 0) return absl::OkStatus();
  return Invalid("the table has none of the memory's columns; correct the header");
}

absl::Status TableReader::Survey(const Columns& batch) {
  return is_surveyed_ ? absl::OkStatus() : survey_.Add(batch, format_);
}

absl::Status TableReader::InferTypes() {
  const auto learned = [&](int i) { return schema_.HasLearned(targets_[i]); };
  for (int i = 0; i < format_.columns_size(); ++i) {
    v1::ColumnSpec& spec = *format_.mutable_columns(i);
    if (spec.type() == v1::COLUMN_TYPE_IGNORED) continue;
    const ColumnSurvey& survey = survey_.column(i);
    const bool is_label = targets_[i] == label();
    const bool has_codes = survey.has_padded_codes() || survey.has_long_ids();
    if (spec.type() == v1::COLUMN_TYPE_UNSPECIFIED) {
      spec.set_inferred(true);
      spec.set_type(has_codes ? v1::COLUMN_TYPE_CATEGORY
                              : survey.Type(is_label ? "" : spec.name()));
      if (spec.type() == v1::COLUMN_TYPE_CATEGORY && !is_label && survey.is_free_text()) {
        spec.set_type(v1::COLUMN_TYPE_TEXT);
      }
      if (spec.type() == v1::COLUMN_TYPE_CATEGORY && survey.has_words() &&
          (survey.has_numbers() || survey.has_dates())) {
        AddWarning(spec.name(), "mixes words with numbers or dates, and is read as text", notes_);
      }
      if (is_label &&
          (spec.type() == v1::COLUMN_TYPE_BOOLEAN || spec.type() == v1::COLUMN_TYPE_DATE)) {
        spec.set_type(v1::COLUMN_TYPE_CATEGORY);
      }
    } else if (!is_label && learned(i) && spec.type() != config().columns(targets_[i]).type() &&
               !survey.has_words() && !has_codes) {
      // A column gives up what it has learned only for cells that it cannot take.
      return DiffersError("the type of ", spec.name());
    }
    if (spec.type() == v1::COLUMN_TYPE_CATEGORY && !learned(i) && !config().match_case() &&
        !format_.match_case() && !spec.match_case() && survey.differs_by_case_alone()) {
      spec.set_match_case(true);
      AddNote(spec.name(), "has names that differ only in letter case, which stay apart", notes_);
    }
  }
  survey_.SettleSpellings({config().decimal_comma(), config().date_order()}, learned, format_);
  return absl::OkStatus();
}

absl::Status TableReader::Settle() {
  if (!is_surveyed_) SDM_RETURN_IF_ERROR(InferTypes());
  for (int i = 0; i < format_.columns_size(); ++i) {
    const v1::ColumnSpec& spec = format_.columns(i);
    if (targets_[i] == label() && !is_to_predict()) {
      SDM_RETURN_IF_ERROR(schema_.AmendLabel(spec));
      if (spec.match_case()) format_.set_match_case(true);
    } else if (targets_[i] == label() || spec.type() == v1::COLUMN_TYPE_IGNORED) {
      targets_[i] = kUnused;
    } else if (spec.type() != v1::COLUMN_TYPE_UNSPECIFIED) {
      SDM_RETURN_IF_ERROR(schema_.AmendColumn(targets_[i], spec, !is_to_predict()));
    }
  }
  if (is_to_predict()) return absl::OkStatus();
  schema_.AmendSettings(format_);
  amends_config_ = config().SerializeAsString() != first_config_;
  if (!amends_config_) return absl::OkStatus();
  SDM_ASSIGN_OR_RETURN(const table::Config amended, ToCoreConfig(config()));
  schema_.labels->Amend(amended);
  return absl::OkStatus();
}

absl::Status TableReader::ReadLabels(const v1::TableColumn& cells, const v1::ColumnSpec& spec,
                                     std::vector<bool>& is_kept, stored::TableCells& out) {
  table::Labels& labels = *schema_.labels;
  const bool was_number = labels.type() == table::LabelType::kNumber;
  const bool has_numbers = spec.type() != v1::COLUMN_TYPE_CATEGORY;
  CellReader reader(cells, spec, format_, rows_, was_number ? "" : kMakeCategory);
  for (int row = 0; row < std::ssize(is_kept); ++row) {
    double number = NAN;
    std::string name;
    if (has_numbers) {
      SDM_ASSIGN_OR_RETURN(number, reader.Number(row));
      if (!was_number && !std::isnan(number)) name = NumberText(number);
    } else {
      name = std::string(reader.Name(row));
    }
    is_kept[row] = !name.empty() || !std::isnan(number);
    if (!is_kept[row]) continue;
    if (const auto label = labels.Add(name, number); !label.ok()) {
      return reader.Error(row, label.status().message());
    }
    if (has_numbers) out.add_numbers(number);
    if (!was_number) out.add_names(std::move(name));
  }
  return absl::OkStatus();
}

absl::Status TableReader::ReadKeys(const v1::TableColumn& cells, const std::vector<bool>& is_kept,
                                   stored::TableRows& out) const {
  v1::ColumnSpec spec;
  spec.set_name(format_.columns(*key_).name());
  CellReader reader(cells, spec, format_, rows_);
  for (int row = 0; row < std::ssize(is_kept); ++row) {
    if (!is_kept[row]) continue;
    std::string key = KeyWithCase(reader.Name(row));
    if (key.empty() || key.size() > table::kMaxTextBytes) {
      return reader.Error(
          row, absl::StrCat("is no key; give one of 1 to ", table::kMaxTextBytes, " bytes"));
    }
    out.add_keys(std::move(key));
  }
  if (spec.name().size() <= table::kMaxTextBytes) out.set_key_column(spec.name());
  return absl::OkStatus();
}

absl::StatusOr<stored::TableRows> TableReader::Read(const Columns& batch) {
  SDM_ASSIGN_OR_RETURN(const int count, CountRows(batch, format_));
  stored::TableRows out;
  std::vector<bool> is_kept(count, true);
  if (const auto found = std::ranges::find(targets_, label()); found != targets_.end()) {
    const int i = static_cast<int>(found - targets_.begin());
    SDM_RETURN_IF_ERROR(ReadLabels(batch[i], format_.columns(i), is_kept, *out.mutable_labels()));
  }
  out.set_rows(std::ranges::count(is_kept, true));
  out.set_unlabelled_rows(count - out.rows());
  if (key_) SDM_RETURN_IF_ERROR(ReadKeys(batch[*key_], is_kept, out));
  for (int i = 0; i < label() && !is_by_key(); ++i) out.add_columns();
  for (int i = 0; i < batch.size(); ++i) {
    if (targets_[i] == kUnused || targets_[i] == label()) continue;
    const v1::ColumnSpec& spec = format_.columns(i);
    const bool may_be_category = !is_to_predict() && spec.type() != v1::COLUMN_TYPE_CYCLIC;
    CellReader reader(batch[i], spec, format_, rows_, may_be_category ? kMakeCategory : "");
    stored::TableCells& cells = *out.mutable_columns(targets_[i]);
    cells.Clear();
    if (!table::HasNames(ToCoreType(spec.type()))) cells.mutable_numbers()->Reserve(count);
    SDM_RETURN_IF_ERROR(ReadCells(reader, spec.type(), is_kept, cells));
  }
  if (amends_config_) {
    *out.mutable_config() = config();
    for (auto& spec : *out.mutable_config()->mutable_columns())
      spec.clear_categories_like_missing();
  }
  rows_ += count;
  labelled_rows_ += out.rows();
  return out;
}

void TableReader::AddWarnings(const stored::TableRows& rows, const table::TableMemory& memory) {
  const table::Labels& before = memory.labels();
  if (before.rows() > 0 && before.type() != labels().type() &&
      labels().type() == table::LabelType::kNumber) {
    AddWarning(config().label(), "was taken as classes so far, and is a number from now on",
               notes_);
  }
  if (config().match_case()) return;
  WarnOfMergedNames(config().label(), rows.labels().names(), &before.classes(), notes_);
  std::vector<const table::Dictionary*> known(label());
  for (const table::Field& field : memory.encoder().fields()) known[field.column] = &field.names;
  for (int i = 0; i < rows.columns_size(); ++i) {
    const v1::ColumnSpec& spec = config().columns(i);
    if (spec.type() != v1::COLUMN_TYPE_CATEGORY || spec.match_case()) continue;
    WarnOfMergedNames(spec.name(), rows.columns(i).names(), known[i], notes_);
  }
}

}  // namespace sdm::rows
