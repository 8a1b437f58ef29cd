#include "client/cli/table/table_reports.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/strip.h"
#include "absl/time/time.h"

namespace sdm::cli {
namespace {

// An undecided label is answered as classes.
const char* LabelTypeWord(const v1::TableMemory& memory) {
  return memory.config().label_type() == v1::LABEL_TYPE_NUMBER ? "number" : "classes";
}

Report::List ColumnReports(const v1::TableConfig& config) {
  Report::List columns;
  for (const v1::ColumnSpec& spec : config.columns()) {
    const std::string type =
        absl::AsciiStrToLower(absl::StripPrefix(v1::ColumnType_Name(spec.type()), "COLUMN_TYPE_"));
    Report column = Report().Add("name", spec.name()).Add("type", type);
    if (spec.type() == v1::COLUMN_TYPE_CYCLIC) column.Add("period", spec.period());
    if (!spec.unit().empty()) column.Add("unit", spec.unit());
    if (spec.match_case()) column.Add("match_case", true);
    columns.emplace_back(column);
  }
  return columns;
}

const char* AspectSuffix(v1::ColumnAspect aspect) {
  switch (aspect) {
    case v1::COLUMN_ASPECT_TIME_OF_DAY:
      return " (time of day)";
    case v1::COLUMN_ASPECT_DAY_OF_WEEK:
      return " (day of week)";
    case v1::COLUMN_ASPECT_TIME_OF_YEAR:
      return " (time of year)";
    default:
      return "";
  }
}

std::string BoundText(double bound, v1::ColumnAspect aspect, bool is_date) {
  if (!is_date) return absl::StrCat(bound);
  const auto format = [bound](const char* pattern, absl::Duration from) {
    return absl::FormatTime(pattern, absl::UnixEpoch() + from + absl::Seconds(bound),
                            absl::UTCTimeZone());
  };
  constexpr absl::Duration kFirstMonday = absl::Hours(4 * 24);
  switch (aspect) {
    case v1::COLUMN_ASPECT_TIME_OF_DAY:
      return format("%H:%M", {});
    case v1::COLUMN_ASPECT_DAY_OF_WEEK:
      return format("%a", kFirstMonday);
    case v1::COLUMN_ASPECT_TIME_OF_YEAR:
      return format("%b %d", {});
    default:
      return format("%Y-%m-%d", {});
  }
}

std::string ValueText(const v1::ValueEffect& value, v1::ColumnAspect aspect, bool is_date) {
  if (value.missing()) return "(missing)";
  if (value.has_category()) return value.category();
  const std::string low = BoundText(value.low(), aspect, is_date);
  const std::string high = BoundText(value.high(), aspect, is_date);
  return low == high ? low : absl::StrCat(low, " to ", high);
}

std::string EffectText(const v1::ValueEffect& value) {
  if (value.favoured_class().empty()) return absl::StrFormat("%+.4g", value.effect());
  return absl::StrFormat("%+.0f points for %s", 100 * value.effect(), value.favoured_class());
}

std::string Percent(double share) { return absl::StrFormat("%.1f%%", 100 * share); }

}  // namespace

Report StatsReport(const v1::TableMemory& memory) {
  // A report is flat, so the recent score's figures need names of their own.
  v1::TableMemory lifetime = memory;
  lifetime.clear_recent_score();
  Report report = Report().AddFields(lifetime);
  const v1::TableScore& recent = memory.recent_score();
  if (recent.has_mae()) report.Add("recent_mae", recent.mae());
  if (recent.has_accuracy()) report.Add("recent_accuracy", recent.accuracy());
  if (recent.has_log_loss()) report.Add("recent_log_loss", recent.log_loss());
  if (recent.has_auc()) report.Add("recent_auc", recent.auc());
  return report.Add("label_type", LabelTypeWord(memory))
      .Add("columns", ColumnReports(memory.config()));
}

Report LearningReport(const v1::LearnTableResponse& learned, const v1::TableMemory& memory,
                      bool is_new) {
  Report report;
  report.Add("rows", learned.rows())
      .Add("unlabelled_rows", learned.unlabelled_rows())
      .Add("total_rows", memory.rows())
      .Add("label", memory.config().label())
      .Add("label_type", LabelTypeWord(memory))
      .AddFields(learned.has_class_score() ? learned.class_score() : learned.number_score());
  if (!memory.classes().empty()) {
    report.Add("classes", Report::List(memory.classes().begin(), memory.classes().end()));
  }
  if (is_new) report.Add("columns", ColumnReports(memory.config()));
  return report;
}

void NoteHowItLearned(const v1::LearnTableResponse& learned, const v1::TableMemory& memory,
                      bool is_new) {
  const std::string& label = memory.config().label();
  if (learned.unlabelled_rows() > 0) {
    Note(absl::StrCat("rows left out because \"", label,
                      "\" is missing: ", learned.unlabelled_rows()));
  }
  const auto is_whole_number = [](const std::string& name) {
    return name.find_first_not_of("-0123456789") == std::string::npos;
  };
  if (is_new && memory.classes_size() > 2 &&
      std::ranges::all_of(memory.classes(), is_whole_number)) {
    Note(absl::StrCat("the ", memory.classes_size(), " values of \"", label,
                      "\" were taken as classes; to predict a quantity, learn with "
                      "--type \"",
                      label, "\"=number"));
  }
}

void NoteIfNoBetterThanBaseline(const v1::TableMemory& memory) {
  const v1::TableScore& score = memory.score();
  const bool better = score.has_mae() ? score.mae() < score.baseline_mae()
                                      : score.log_loss() < score.baseline_log_loss();
  if (better) return;
  Note("the memory predicts no better than the baseline, so what follows may be chance");
}

std::string ExplanationText(const v1::ExplainTableResponse& explanation,
                            const v1::TableConfig& config) {
  Report::List ranking;
  Report::List values;
  for (const v1::ColumnImportance& column : explanation.columns()) {
    const std::string name = column.column() + AspectSuffix(column.aspect());
    ranking.emplace_back(Report()
                             .Add("column", name)
                             .Add("share", Percent(column.share()))
                             .Add("importance", absl::StrFormat("%.3g", column.importance())));
    if (column.importance() == 0) continue;
    const bool is_date = std::ranges::any_of(config.columns(), [&](const v1::ColumnSpec& spec) {
      return spec.name() == column.column() && spec.type() == v1::COLUMN_TYPE_DATE;
    });
    for (const v1::ValueEffect& value : column.values()) {
      values.emplace_back(Report()
                              .Add("column", name)
                              .Add("value", ValueText(value, column.aspect(), is_date))
                              .Add("rows", Percent(value.row_share()))
                              .Add("effect", EffectText(value)));
    }
  }
  return TableText(ranking) + (values.empty() ? "" : "\n" + TableText(values));
}

}  // namespace sdm::cli
