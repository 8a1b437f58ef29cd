#include "server/rows/table_reader.h"

#include <algorithm>
#include <cmath>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "common/status_macros.h"
#include "server/rows/cells.h"
#include "server/rows/numbers.h"
#include "server/rows/table_config.h"
#include "server/rows/words.h"

namespace sdm::rows {
namespace {

constexpr absl::string_view kMakeCategory = "--type {}=category if the column holds categories";

bool IsNumberName(const std::string& name) {
  double number = 0;
  const bool is_code = name.size() > 1 && name[0] == '0' && absl::ascii_isdigit(name[1]);
  return !is_code && absl::SimpleAtod(name, &number) && std::isfinite(number);
}

bool NeedsLabel(v1::SurveyPurpose purpose) {
  return purpose == v1::SURVEY_PURPOSE_UNSPECIFIED || purpose == v1::SURVEY_PURPOSE_LABEL;
}

absl::Status Differs(absl::string_view what, const std::string& column) {
  return absl::FailedPreconditionError(
      absl::StrCat(what, QuotedCell(column),
                   " differs from what the memory has; leave it out, or learn under a new name"));
}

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
void NoteMergedNames(const std::string& column, const Strings& names,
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

absl::StatusOr<v1::TableConfig> NewTableConfig(v1::TableConfig wanted, const Columns& first,
                                               v1::RowFormat format) {
  SDM_ASSIGN_OR_RETURN(const Header header, Header::Of(first));
  SDM_RETURN_IF_ERROR(header.Declare(format));
  const std::optional<int> label = header.Find(wanted.label());
  if (label) wanted.set_label(header.name(*label));
  wanted.clear_columns();
  for (int i = 0; i < header.size(); ++i) {
    const v1::ColumnSpec& spec = format.columns(i);
    if (i != label && (spec.type() != v1::COLUMN_TYPE_UNSPECIFIED || !header.IsSavedIndex(i))) {
      *wanted.add_columns() = spec;
    }
  }
  return wanted;
}

TableReader::TableReader(TableSchema schema, v1::RowFormat format, v1::SurveyPurpose purpose)
    : schema_(std::move(schema)),
      format_(std::move(format)),
      purpose_(purpose),
      is_surveyed_(!format_.columns().empty()) {}

absl::StatusOr<TableReader> TableReader::Begin(TableSchema schema, const Columns& first,
                                               v1::RowFormat format, v1::SurveyPurpose purpose,
                                               const Strings& kept) {
  TableReader reader(std::move(schema), std::move(format), purpose);
  SDM_ASSIGN_OR_RETURN(const Header header, Header::Of(first));
  SDM_RETURN_IF_ERROR(header.Declare(reader.format_));
  const std::string& label = reader.config().label();
  if (NeedsLabel(purpose) && !reader.is_surveyed_) {
    SDM_RETURN_IF_ERROR(header.Require(label).status());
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
  if (reader.is_surveyed_) return reader;

  std::vector<bool> skipped;
  for (int i = 0; i < header.size(); ++i) {
    v1::ColumnSpec& spec = *reader.format_.mutable_columns(i);
    const int target = reader.targets_[i];
    if (target != kUnused) SDM_RETURN_IF_ERROR(reader.FitToMemory(target, spec));
    const bool is_known = target != kUnused && target != reader.label() &&
                          reader.schema_.learned[target] &&
                          reader.config().columns(target).type() == spec.type();
    // Numbers show no spelling.
    skipped.push_back(spec.type() == v1::COLUMN_TYPE_IGNORED ||
                      (is_known && (HoldsNames(spec.type()) || !first[i].numbers().empty())));
  }
  reader.survey_ = rows::Survey(std::move(skipped));
  return reader;
}

// Without a type if the rows may decide.
v1::ColumnSpec TableReader::KnownSpec(int target) const {
  if (target != label()) return config().columns(target);
  v1::ColumnSpec spec;
  spec.set_name(config().label());
  spec.set_unit(config().label_unit());
  spec.set_inferred(true);
  const std::vector<std::string>& classes = labels().classes().names();
  if (labels().type() == table::LabelType::kNumber) {
    spec.set_type(v1::COLUMN_TYPE_NUMBER);
  } else if (config().label_type() == v1::LABEL_TYPE_CLASSES ||
             !std::ranges::all_of(classes, IsNumberName)) {
    spec.set_type(v1::COLUMN_TYPE_CATEGORY);
    spec.set_inferred(config().label_inferred() || config().label_type() != v1::LABEL_TYPE_CLASSES);
    ListNamesLikeMissing(labels().classes(), spec);
  }
  return spec;
}

absl::Status TableReader::FindKey(const Header& header) {
  const std::optional<int> label = header.Find(config().label());
  if (!format_.key().empty()) {
    if (purpose_ != v1::SURVEY_PURPOSE_PREDICT && purpose_ != v1::SURVEY_PURPOSE_LABEL) {
      return Invalid("rows to learn have no key; give one with rows to remember or to label");
    }
    SDM_ASSIGN_OR_RETURN(key_, header.Require(format_.key()));
  } else if (purpose_ == v1::SURVEY_PURPOSE_LABEL) {
    if (!config().key_column().empty()) key_ = header.Find(config().key_column());
    if (!key_ && label && header.size() == 2) key_ = 1 - *label;
    if (!key_) return Invalid("the table has no column of keys, or several; name it with --key");
  }
  if (key_ && key_ == label) return Invalid("the label cannot be the key");
  return absl::OkStatus();
}

void TableReader::AddColumns(const Header& header) {
  ColumnNames names;
  for (const v1::ColumnSpec& spec : config().columns()) names.Add(spec.name());
  names.Add(config().label());
  for (int i = 0; i < header.size(); ++i) {
    const v1::ColumnSpec& spec = format_.columns(i);
    if (spec.type() == v1::COLUMN_TYPE_IGNORED || header.IsSavedIndex(i)) continue;
    if (names.Find(spec.name())) continue;
    schema_.config.add_columns()->set_name(spec.name());
    schema_.learned.push_back(false);
    amends_config_ = true;
    if (!is_surveyed_) AddNote(spec.name(), "is added to the memory", notes_);
  }
}

absl::Status TableReader::MatchColumns(const Header& header) {
  ColumnNames names;
  for (const v1::ColumnSpec& spec : config().columns()) names.Add(spec.name());
  names.Add(config().label());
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
    const bool is_label_alone = purpose_ == v1::SURVEY_PURPOSE_LABEL;
    if (is_label_alone && targets_[i] != label()) targets_[i] = kUnused;
    if (targets_[i] != kUnused) continue;
    spec.set_type(v1::COLUMN_TYPE_IGNORED);
    if (is_label_alone || i == key_) continue;
    if (is_ignored || header.IsSavedIndex(i) || std::ranges::count(kept_, i) > 0) continue;
    const std::string name = QuotedCell(spec.name());
    if (!format_.skip_unknown_columns()) {
      return Invalid("the memory has no column ", name,
                     names.Find(spec.name()) ? " beside the one that is named like it" : "",
                     "; mend the header, or pass --ignore ", name,
                     NeedsLabel(purpose_) && !names.Find(spec.name()) ? ", or --add-columns" : "");
    }
    constexpr size_t kMostListed = 40;
    if (unknown.size() <= kMostListed)
      unknown.push_back(unknown.size() < kMostListed ? name : "...");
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
  if (NeedsLabel(purpose_) && !is_present[label()]) {
    return Invalid("the table lacks the label ", QuotedCell(config().label()));
  }
  std::vector<std::string> absent;
  for (int i = 0;
       i < label() && format_.require_all_columns() && purpose_ != v1::SURVEY_PURPOSE_LABEL; ++i) {
    const v1::ColumnSpec& known = config().columns(i);
    const bool is_used = known.type() != v1::COLUMN_TYPE_IGNORED &&
                         (purpose_ != v1::SURVEY_PURPOSE_PREDICT || schema_.learned[i]);
    if (is_used && !is_present[i]) absent.push_back(QuotedCell(known.name()));
  }
  if (!absent.empty()) {
    return Invalid("the table lacks the memory's column", absent.size() > 1 ? "s " : " ",
                   absl::StrJoin(absent, ", "),
                   "; mend the header, or pass --allow-absent-columns");
  }
  if (std::ranges::count(is_present, true) > 0) return absl::OkStatus();
  return Invalid("the table has none of the memory's columns; mend the header");
}

// Joins what the caller has declared of a column with what the memory knows of it.
absl::Status TableReader::FitToMemory(int target, v1::ColumnSpec& spec) const {
  // A column that has never had a value says nothing, whatever its type.
  if (purpose_ == v1::SURVEY_PURPOSE_PREDICT && (target == label() || !schema_.learned[target])) {
    spec.set_type(v1::COLUMN_TYPE_IGNORED);
    return absl::OkStatus();
  }
  const v1::ColumnSpec declared = std::exchange(spec, KnownSpec(target));
  if (declared.type() == v1::COLUMN_TYPE_UNSPECIFIED) return absl::OkStatus();
  v1::ColumnType type = declared.type();
  if (target == label()) {
    if (type == v1::COLUMN_TYPE_IGNORED) return Invalid("the label cannot be ignored");
    if (type == v1::COLUMN_TYPE_BOOLEAN) type = v1::COLUMN_TYPE_CATEGORY;
    if (type != v1::COLUMN_TYPE_CATEGORY && type != v1::COLUMN_TYPE_NUMBER) {
      return Invalid("the label's type must be number or category");
    }
    if (spec.type() != v1::COLUMN_TYPE_UNSPECIFIED && spec.type() != type) {
      return Differs("the type of ", spec.name());
    }
  } else if (type == v1::COLUMN_TYPE_IGNORED && spec.type() != type) {
    return Differs("--ignore ", spec.name());
  } else if (spec.type() == v1::COLUMN_TYPE_IGNORED && spec.type() != type) {
    return Differs("the type of ", spec.name());
  }
  spec.set_type(type);
  spec.set_period(declared.period());
  spec.set_inferred(false);
  return absl::OkStatus();
}

absl::Status TableReader::Survey(const Columns& batch) {
  return is_surveyed_ ? absl::OkStatus() : survey_.Add(batch, format_);
}

absl::Status TableReader::InferTypes() {
  std::vector<bool> learned(targets_.size());
  for (int i = 0; i < format_.columns_size(); ++i) {
    v1::ColumnSpec& spec = *format_.mutable_columns(i);
    if (spec.type() == v1::COLUMN_TYPE_IGNORED) continue;
    const ColumnSurvey& survey = survey_.column(i);
    const bool is_label = targets_[i] == label();
    learned[i] = is_label ? labels().rows() > 0 : schema_.learned[targets_[i]];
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
      if (is_label && (HoldsNames(spec.type()) || spec.type() == v1::COLUMN_TYPE_DATE)) {
        spec.set_type(v1::COLUMN_TYPE_CATEGORY);
      }
    } else if (!is_label && learned[i] && spec.type() != config().columns(targets_[i]).type() &&
               !survey.has_words() && !has_codes) {
      // A column gives up what it has learned only for cells that it cannot take.
      return Differs("the type of ", spec.name());
    }
    if (spec.type() == v1::COLUMN_TYPE_CATEGORY && !learned[i] && !config().match_case() &&
        !format_.match_case() && !spec.match_case() && survey.differs_by_case_alone()) {
      spec.set_match_case(true);
      AddNote(spec.name(), "has names that differ only in letter case, which stay apart", notes_);
    }
  }
  survey_.SettleSpellings({config().decimal_comma(), config().date_order()}, learned, format_);
  return absl::OkStatus();
}

absl::Status TableReader::AmendColumn(const v1::ColumnSpec& spec, v1::ColumnSpec& known) {
  const bool is_untyped = known.type() == v1::COLUMN_TYPE_UNSPECIFIED;
  if (spec.type() != known.type() || spec.period() != known.period()) {
    const bool may_change = !spec.inferred() && purpose_ != v1::SURVEY_PURPOSE_PREDICT &&
                            table::MayBecome(static_cast<table::ColumnType>(known.type()),
                                             static_cast<table::ColumnType>(spec.type()));
    if (!is_untyped && !may_change) return Differs("the type of ", spec.name());
    known.set_type(spec.type());
    known.set_period(spec.period());
    known.set_inferred(spec.inferred());
    known.clear_unit();
    amends_config_ = true;
  }
  if (spec.match_case() && !known.match_case()) {
    known.set_match_case(true);
    amends_config_ = true;
  }
  return absl::OkStatus();
}

absl::Status TableReader::AmendLabel(const v1::ColumnSpec& spec) {
  v1::TableConfig& config = schema_.config;
  const v1::ColumnType known = KnownSpec(label()).type();
  if (known != v1::COLUMN_TYPE_UNSPECIFIED && known != spec.type()) {
    return Differs("the type of ", spec.name());
  }
  const bool is_classes = spec.type() == v1::COLUMN_TYPE_CATEGORY;
  // Numbers that nobody has declared are left to decide row by row.
  if (known == v1::COLUMN_TYPE_UNSPECIFIED &&
      (is_classes || (spec.type() == v1::COLUMN_TYPE_NUMBER && !spec.inferred()))) {
    config.set_label_type(is_classes ? v1::LABEL_TYPE_CLASSES : v1::LABEL_TYPE_NUMBER);
    config.set_label_inferred(is_classes && spec.inferred());
    amends_config_ = true;
  }
  if (labels().rows() == 0 && config.label_unit().empty() && !spec.unit().empty()) {
    config.set_label_unit(spec.unit());
    amends_config_ = true;
  }
  if (spec.match_case()) format_.set_match_case(true);
  return absl::OkStatus();
}

absl::Status TableReader::Settle() {
  if (!is_surveyed_) SDM_RETURN_IF_ERROR(InferTypes());
  v1::TableConfig& config = schema_.config;
  for (int i = 0; i < format_.columns_size(); ++i) {
    const v1::ColumnSpec& spec = format_.columns(i);
    const int target = targets_[i];
    if (target == label() && purpose_ != v1::SURVEY_PURPOSE_PREDICT) {
      SDM_RETURN_IF_ERROR(AmendLabel(spec));
    } else if (target == label() || spec.type() == v1::COLUMN_TYPE_IGNORED) {
      targets_[i] = kUnused;
    } else if (spec.type() != v1::COLUMN_TYPE_UNSPECIFIED) {
      v1::ColumnSpec& known = *config.mutable_columns(target);
      SDM_RETURN_IF_ERROR(AmendColumn(spec, known));
      if (schema_.learned[target] || !known.unit().empty() || spec.unit().empty()) continue;
      known.set_unit(spec.unit());
      amends_config_ = true;
    }
  }
  if (purpose_ == v1::SURVEY_PURPOSE_PREDICT) return absl::OkStatus();

  const Habits habits = Habits::Of(format_);
  const auto amend = [&](bool condition) {
    amends_config_ |= condition;
    return condition;
  };
  if (amend(format_.match_case() && !config.match_case())) config.set_match_case(true);
  if (amend(labels().rows() == 0 && habits.decimal_comma && !config.decimal_comma())) {
    config.set_decimal_comma(true);
  }
  if (amend(config.date_order() == v1::DATE_ORDER_UNSPECIFIED &&
            habits.date_order != v1::DATE_ORDER_UNSPECIFIED)) {
    config.set_date_order(habits.date_order);
  }
  if (amend(format_.has_label_delay() &&
            (!config.has_label_delay() || config.label_delay() != format_.label_delay()))) {
    config.set_label_delay(format_.label_delay());
  }
  if (!amends_config_) return absl::OkStatus();
  SDM_ASSIGN_OR_RETURN(const table::Config amended, ToCoreConfig(config));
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
  for (int i = 0; i < label() && purpose_ != v1::SURVEY_PURPOSE_LABEL; ++i) out.add_columns();
  for (int i = 0; i < batch.size(); ++i) {
    if (targets_[i] == kUnused || targets_[i] == label()) continue;
    const v1::ColumnSpec& spec = format_.columns(i);
    CellReader reader(
        batch[i], spec, format_, rows_,
        purpose_ == v1::SURVEY_PURPOSE_PREDICT || spec.type() == v1::COLUMN_TYPE_CYCLIC
            ? ""
            : kMakeCategory);
    stored::TableCells& cells = *out.mutable_columns(targets_[i]);
    cells.Clear();
    if (!HoldsNames(spec.type())) cells.mutable_numbers()->Reserve(count);
    SDM_RETURN_IF_ERROR(ReadCells(reader, spec.type(), is_kept, cells));
  }
  rows_ += count;
  labelled_rows_ += out.rows();
  return out;
}

v1::TableConfig TableReader::StoredConfig() const {
  v1::TableConfig stored = config();
  for (v1::ColumnSpec& spec : *stored.mutable_columns()) spec.clear_categories_like_missing();
  return stored;
}

void TableReader::NoteSurprises(const stored::TableRows& rows, const table::TableMemory& memory) {
  const table::Labels& before = memory.labels();
  if (before.rows() > 0 && before.type() != labels().type() &&
      labels().type() == table::LabelType::kNumber) {
    AddWarning(config().label(), "was taken as classes so far, and is a number from now on",
               notes_);
  }
  if (config().match_case()) return;
  NoteMergedNames(config().label(), rows.labels().names(), &before.classes(), notes_);
  std::vector<const table::Dictionary*> known(label());
  for (const table::Field& field : memory.encoder().fields()) known[field.column] = &field.names;
  for (int i = 0; i < rows.columns_size(); ++i) {
    const v1::ColumnSpec& spec = config().columns(i);
    if (spec.type() != v1::COLUMN_TYPE_CATEGORY || spec.match_case()) continue;
    NoteMergedNames(spec.name(), rows.columns(i).names(), known[i], notes_);
  }
}

}  // namespace sdm::rows
