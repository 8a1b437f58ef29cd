#include "client/cli/sequence/forecast_writer.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "common/status_macros.h"

namespace sdm::cli {

absl::Status ForecastWriter::Write(int recording, const v1::PredictSequenceResponse& part) {
  if (!json_) return WriteCsv(recording, part);
  Hold(recording, part);
  return absl::OkStatus();
}

absl::Status ForecastWriter::WriteHeader() {
  if (std::ranges::all_of(cue_.header, &std::string::empty)) return absl::OkStatus();
  for (const std::string& name : cue_.header) csv_.Text(name);
  if (with_distance_) csv_.Text("distance");
  return csv_.EndRow();
}

absl::Status ForecastWriter::WriteCsv(int recording, const v1::PredictSequenceResponse& part) {
  constexpr int kTimeDigits = 15;
  if (!std::exchange(has_begun_, true)) SDM_RETURN_IF_ERROR(WriteHeader());
  const v1::ColumnRoles& roles = cue_.survey->roles();
  const auto& specs = cue_.survey->format().columns();
  std::vector<std::function<void(int row)>> writers(specs.size(), [&](int) { csv_.Missing(); });
  for (int i = 0; i < roles.coordinates_size(); ++i) {
    writers[roles.coordinates(i)] = [&, i](int row) {
      csv_.Number(part.rows(row * roles.coordinates_size() + i));
    };
  }
  for (int i = 0; i < roles.series_size(); ++i) {
    writers[roles.series(i)] = [&, i](int) { csv_.Text(cue_.series_cells[recording][i]); };
  }
  for (const v1::TableColumn& times : part.times()) {
    const auto column = std::ranges::find(specs, times.name(), &v1::ColumnSpec::name);
    if (column == specs.end()) continue;
    writers[column - specs.begin()] = [&](int row) {
      times.texts().empty() ? csv_.Number(times.numbers(row), kTimeDigits)
                            : csv_.Text(times.texts(row));
    };
  }
  for (int row = 0; row < part.distances_size(); ++row) {
    for (const auto& write : writers) write(row);
    if (with_distance_) csv_.Number(part.distances(row), 4);
    SDM_RETURN_IF_ERROR(csv_.EndRow());
  }
  return absl::OkStatus();
}

void ForecastWriter::Hold(int recording, const v1::PredictSequenceResponse& part) {
  const v1::ColumnRoles& roles = cue_.survey->roles();
  for (int row = 0; row < part.distances_size(); ++row) {
    const auto first = part.rows().begin() + ptrdiff_t{row} * roles.coordinates_size();
    rows_.emplace_back(Report::List(first, first + roles.coordinates_size()));
    distances_.emplace_back(part.distances(row));
    if (part.times().empty() && roles.series().empty()) continue;
    Report key;
    for (const v1::TableColumn& times : part.times()) {
      key.Add(times.name(), times.texts().empty() ? Report::Value(times.numbers(row))
                                                  : Report::Value(times.texts(row)));
    }
    for (int i = 0; i < roles.series_size(); ++i) {
      key.Add(cue_.survey->format().columns(static_cast<int>(roles.series(i))).name(),
              cue_.series_cells[recording][i]);
    }
    keys_.emplace_back(std::move(key));
  }
}

absl::Status ForecastWriter::Commit() {
  if (json_) {
    const auto& columns = cue_.survey->config().columns();
    Report report;
    report.Add("columns", Report::List(columns.begin(), columns.end()))
        .Add("rows", std::move(rows_))
        .Add("distances", std::move(distances_));
    if (!keys_.empty()) report.Add("keys", std::move(keys_));
    SDM_RETURN_IF_ERROR(out_.Write(report.Json()));
  }
  return out_.Commit();
}

}  // namespace sdm::cli
