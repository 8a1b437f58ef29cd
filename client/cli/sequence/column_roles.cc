#include "client/cli/sequence/column_roles.h"

#include <algorithm>
#include <cmath>

#include "absl/algorithm/container.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "common/status_macros.h"

namespace sdm::cli {
namespace {

constexpr absl::string_view kClockWords[] = {"t",      "ts",      "ms",     "sec",     "secs",
                                             "second", "seconds", "minute", "hour",    "day",
                                             "week",   "month",   "year",   "elapsed", "zeit"};
constexpr absl::string_view kCounterWords[] = {
    "i",     "j",    "k",    "n",      "no",    "nr",        "id",      "idx",   "index", "row",
    "frame", "step", "tick", "sample", "epoch", "iteration", "unnamed", "count", ""};
// These name nothing but a row's own time, unlike "hour" or "reaction_time".
constexpr absl::string_view kPlainTimeWords[] = {"t", "ts", "time", "timestamp", "zeit"};
constexpr absl::string_view kRecordingWords[] = {"id",      "recording", "trial",    "take",
                                                 "episode", "track",     "session",  "trajectory",
                                                 "subject", "series",    "sequence", "run"};

// As "time" is of "Time (s)" and "frame" of "frame_no".
std::string FirstWord(absl::string_view name) {
  const auto end = std::ranges::find_if(
      name, [](unsigned char c) { return c < 0x80 && !absl::ascii_isalpha(c); });
  return absl::AsciiStrToLower(name.substr(0, end - name.begin()));
}

bool HasClockName(const Column& column) {
  const std::string name = absl::AsciiStrToLower(column.name);
  return absl::c_linear_search(kClockWords, FirstWord(name)) || absl::StrContains(name, "time") ||
         absl::StartsWith(name, "date");
}

bool HasTimeName(const Column& column) {
  return HasClockName(column) || absl::c_linear_search(kCounterWords, FirstWord(column.name));
}

struct Steps {
  explicit Steps(const std::vector<double>& values) {
    for (size_t i = 1; i < values.size(); ++i) {
      const double step = values[i] - values[i - 1];
      rises += step > 0 ? 1 : 0;
      falls += step < 0 ? 1 : 0;
      even &= std::abs(step - (values[1] - values[0])) < 0.02 * std::abs(step);
    }
    even &= values.size() > 2;
    // A clock that restarts falls by more than a tick.
    for (size_t i = 2; i < values.size(); ++i) {
      const bool fell = values[i] < values[i - 1];
      restarts += fell && values[i] < values[i - 2] && values[i - 2] < values[i - 1] ? 1 : 0;
    }
    total = std::max<size_t>(values.size(), 1) - 1;
  }

  bool RunsForward() const { return falls == restarts && rises >= 3 * falls && 2 * rises > total; }
  bool RunsBackward() const { return falls == total && total > 0; }
  bool HasLongRuns() const { return 4 * (rises + falls) < total; }

  size_t rises = 0;
  size_t falls = 0;
  size_t restarts = 0;
  size_t total = 0;
  bool even = true;
};

// Whether a column that was not taken as time would be, if the rows were sorted by it.
bool IsTimeOutOfOrder(const Column& column, size_t index, std::vector<double> values) {
  constexpr size_t kRowsToTellFrom = 8;
  if (Steps(values).falls == 0) return false;
  if (absl::c_linear_search(kPlainTimeWords, FirstWord(column.name))) return true;
  if (column.named ? !HasTimeName(column) : index > 0) return false;
  std::erase_if(values, [](double value) { return std::isnan(value); });
  std::ranges::sort(values);
  return values.size() >= kRowsToTellFrom && Steps(values).even;
}

absl::StatusOr<size_t> Find(const TableReader& reader, const std::string& name) {
  if (const std::optional<size_t> index = reader.FindColumn(name)) return *index;
  constexpr size_t kShown = 8;
  std::vector<std::string> names;
  for (const Column& column : reader.columns()) {
    if (names.size() <= kShown) names.push_back(names.size() < kShown ? column.name : "...");
  }
  return absl::InvalidArgumentError(absl::StrCat(reader.name(), " has no column '", name,
                                                 "'; it has ", absl::StrJoin(names, ", ")));
}

// Gives a column a role other than coordinate and says which, or returns nothing.
std::optional<std::string> SetAside(const Column& column, size_t index, const Steps& steps,
                                    ColumnRoles& roles) {
  if (column.type == CellType::kMissing) return "is empty";
  const bool is_text = column.type == CellType::kText;
  if (absl::c_linear_search(kRecordingWords, FirstWord(column.name)) && steps.HasLongRuns()) {
    if (roles.split) return "is a recording id";
    roles.split = index;
    return "names the recordings";
  }
  if (is_text) return "is text; if it names recordings, give --split";
  const bool is_index = !column.named && index == 0 && steps.even;
  const bool is_clock = column.named && HasTimeName(column) &&
                        (steps.RunsForward() || (steps.RunsBackward() && steps.even) ||
                         (steps.total == 0 && FirstWord(column.name).size() > 1));
  if (column.type != CellType::kDate && !is_index && !is_clock) return std::nullopt;
  if (!roles.clock && (column.type == CellType::kDate || HasClockName(column))) roles.clock = index;
  if (!roles.time) {
    roles.time = index;
    roles.newest_first = steps.RunsBackward();
    if (roles.newest_first) return "is time, and runs backwards, so the rows are taken in reverse";
  }
  return "is time or an index; to learn it, name it in --columns";
}

}  // namespace

absl::StatusOr<ColumnRoles> ColumnRoles::Decide(const TableReader& reader, const Samples& samples,
                                                const ColumnChoice& choice) {
  const std::vector<Column>& columns = reader.columns();
  const bool by_position = std::ranges::none_of(columns, &Column::named) &&
                           !choice.coordinates.empty() && !reader.FindColumn(choice.coordinates[0]);
  const bool by_name = !choice.coordinates.empty() && !by_position;
  ColumnRoles roles;
  std::vector<bool> settled(columns.size());
  for (size_t i = 0; i < choice.coordinates.size() && by_name; ++i) {
    SDM_ASSIGN_OR_RETURN(const size_t index, Find(reader, choice.coordinates[i]));
    roles.coordinates.push_back(index);
    settled[index] = true;
  }
  for (const std::string& list : choice.ignored) {
    for (const std::string& name : reader.NamesIn(list)) {
      SDM_ASSIGN_OR_RETURN(const size_t index, Find(reader, name));
      settled[index] = true;
    }
  }
  if (!choice.split.empty()) {
    SDM_ASSIGN_OR_RETURN(roles.split, Find(reader, choice.split));
    settled[*roles.split] = true;
  }

  std::optional<size_t> out_of_order;
  for (size_t index = 0; index < columns.size(); ++index) {
    if (settled[index]) continue;
    const auto note = [&](absl::string_view what) {
      roles.notes.push_back(
          absl::StrCat(reader.name(), ": column '", columns[index].name, "' ", what));
    };
    const Steps steps(samples.columns[index]);
    const bool all_are_needed = columns.size() == std::max<size_t>(1, choice.coordinates.size());
    const std::optional<std::string> role =
        all_are_needed && columns[index].type == CellType::kNumber
            ? std::nullopt
            : SetAside(columns[index], index, steps, roles);
    if (!role && !all_are_needed &&
        IsTimeOutOfOrder(columns[index], index, samples.columns[index])) {
      out_of_order = index;
    }
    if (role) {
      note(absl::StrCat("is not learned: it ", *role));
    } else if (by_name) {
      note("is not among the memory's columns, and is left out");
    } else {
      roles.coordinates.push_back(index);
      if (steps.even && !all_are_needed) {
        note("moves in even steps, and is taken as a coordinate; if it is time, give --ignore");
      }
    }
  }

  // Beside a clock that is in order, T is more likely a temperature.
  if (out_of_order && !roles.clock) {
    return absl::InvalidArgumentError(
        absl::StrCat(reader.name(), ": column '", columns[*out_of_order].name,
                     "' looks like time but is not in order; sort the rows by it or, if it is not "
                     "time, name it in --columns or --ignore"));
  }
  if (roles.coordinates.empty()) {
    return absl::InvalidArgumentError(absl::StrCat(
        reader.name(), " has no column of numbers to follow; name them with --columns"));
  }
  if (by_position && roles.coordinates.size() != choice.coordinates.size()) {
    return absl::InvalidArgumentError(absl::StrCat(reader.name(), " has no header and ",
                                                   roles.coordinates.size(), " coordinates, but ",
                                                   choice.coordinates.size(), " are needed"));
  }
  return roles;
}

}  // namespace sdm::cli
