#include "client/cli/sequence/trajectory_file.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_cat.h"
#include "common/status_macros.h"

namespace sdm::cli {

double UsualStep(const std::vector<double>& times) {
  std::vector<double> steps;
  for (size_t i = 1; i < times.size(); ++i) steps.push_back(times[i] - times[i - 1]);
  if (steps.empty()) return 0;
  const auto middle = steps.begin() + (steps.size() - 1) / 2;
  std::ranges::nth_element(steps, middle);
  return *middle;
}

absl::StatusOr<TrajectoryFile> TrajectoryFile::Open(const std::string& path, TableOptions options,
                                                    const ColumnChoice& choice) {
  for (const std::string& name : choice.coordinates) {
    options.types.emplace_back(name, CellType::kNumber);
  }
  options.ignored = choice.ignored;
  if (!choice.split.empty()) options.types.emplace_back(choice.split, CellType::kText);
  options.text_flag = "--ignore {}";
  SDM_ASSIGN_OR_RETURN(TableReader reader, TableReader::Open(path, options));
  SDM_ASSIGN_OR_RETURN(Samples samples, Samples::Read(reader, !options.follow));
  if (samples.size() == 0) return absl::InvalidArgumentError(reader.name() + " has no rows");
  SDM_ASSIGN_OR_RETURN(ColumnRoles roles, ColumnRoles::Decide(reader, samples, choice));
  if (roles.newest_first && options.follow) {
    return absl::InvalidArgumentError(reader.name() + ": a live recording must come oldest first");
  }
  if (roles.newest_first) samples.Reverse();
  roles.notes.insert(roles.notes.begin(), reader.notes().begin(), reader.notes().end());
  const auto gap =
      std::ranges::adjacent_find(samples.lines, [](auto a, auto b) { return b > a + 1; });
  if (reader.columns().size() == 1 && gap != samples.lines.end()) {
    roles.notes.push_back(absl::StrCat(reader.name(), ": line ", *gap + 1,
                                       " has no value, and does not count as a step"));
  }

  TrajectoryFile file(std::move(reader), std::move(roles));
  SDM_RETURN_IF_ERROR(file.Take(samples));
  if (file.recordings_.size() > 1) {
    file.roles_.notes.push_back(absl::StrCat(file.name(), " holds ", file.recordings_.size(),
                                             " recordings; the second starts at line ",
                                             file.recordings_[1].line));
  }
  file.MeasurePace(samples);
  file.NoteUnevenTime();
  return file;
}

absl::StatusOr<bool> TrajectoryFile::ReadMore() {
  SDM_ASSIGN_OR_RETURN(const Samples samples, Samples::Read(reader_, false));
  if (samples.size() == 0) return false;
  if (last_times_.size() > 1) last_times_ = {last_times_.back()};
  SDM_RETURN_IF_ERROR(Take(samples));
  return true;
}

bool TrajectoryFile::StartsRecording(const Samples& samples, size_t row) {
  bool starts = false;
  // An id may stand on the first row of its recording alone.
  if (roles_.split && !std::isnan(samples.columns[*roles_.split][row])) {
    const double id = samples.columns[*roles_.split][row];
    starts = last_recording_id_.value_or(id) != id;
    last_recording_id_ = id;
  }
  const double time = roles_.time ? samples.columns[*roles_.time][row] : std::nan("");
  starts |= !last_times_.empty() && time < last_times_.back();
  if (starts) last_times_.clear();
  if (!std::isnan(time)) last_times_.push_back(time);
  return starts;
}

absl::Status TrajectoryFile::Take(const Samples& samples) {
  recordings_.clear();
  for (size_t row = 0; row < samples.size(); ++row) {
    const bool starts = StartsRecording(samples, row);
    if (row == 0) continues_ = !starts;
    if (row == 0 || starts) recordings_.push_back({.line = samples.lines[row]});
    for (const size_t column : roles_.coordinates) {
      const double value = samples.columns[column][row];
      if (columns()[column].type == CellType::kText) {
        return reader_.CellError(samples.lines[row], column, "a coordinate must be a number");
      }
      if (!(std::abs(value) <= 1e100)) {
        return reader_.CellError(
            samples.lines[row], column,
            std::isnan(value)
                ? "the value is missing or NaN; fill it in, or cut the file in two at this line"
                : "the value is beyond ±1e100");
      }
      recordings_.back().rows.push_back(value);
    }
  }
  return absl::OkStatus();
}

void TrajectoryFile::MeasurePace(const Samples& samples) {
  if (!roles_.clock) return;
  const std::vector<double>& times = samples.columns[*roles_.clock];
  std::vector<double> steps;
  size_t first = 0;
  for (const Recording& recording : recordings_) {
    const size_t end = first + recording.rows.size() / roles_.coordinates.size();
    for (size_t row = first + 1; row < end; ++row) {
      if (const double step = times[row] - times[row - 1]; step >= 0 && std::isfinite(step))
        steps.push_back(step);
    }
    first = end;
  }
  pace_ = Pace(std::move(steps));
}

absl::Status TrajectoryFile::RequireStep(double step) const {
  if (pace_.Fits(step)) return absl::OkStatus();
  const Column& clock = columns()[*roles_.clock];
  return absl::InvalidArgumentError(absl::StrCat(
      name(), ": column '", clock.name, "' steps by ", pace_.usual(),
      clock.type == CellType::kDate ? " seconds" : "", ", but the memory's rows step by ", step,
      "; resample the file, or give --ignore '", clock.name, "' if only the unit differs"));
}

void TrajectoryFile::NoteUnevenTime() {
  const double usual = UsualStep(last_times_);
  for (size_t i = 1; i < last_times_.size(); ++i) {
    if (std::abs(last_times_[i] - last_times_[i - 1] - usual) <= 0.5 * usual) continue;
    roles_.notes.push_back(absl::StrCat(name(), ": column '", columns()[*roles_.time].name,
                                        "' has uneven steps, but each row counts as one step"));
    return;
  }
}

std::vector<std::string> TrajectoryFile::CoordinateNames() const {
  std::vector<std::string> names;
  names.reserve(roles_.coordinates.size());
  for (const size_t column : roles_.coordinates) names.push_back(columns()[column].name);
  return names;
}

absl::Status TrajectoryFile::RequireRows(const Recording& recording, size_t rows,
                                         absl::string_view purpose) const {
  const size_t present = recording.rows.size() / roles_.coordinates.size();
  if (present >= rows) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat(name(), ": the recording from line ",
                                                 recording.line, " has ", present, " rows, and ",
                                                 purpose, " takes at least ", rows));
}

}  // namespace sdm::cli
