#include "client/cli/sequence/forecast_writer.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "absl/strings/str_cat.h"
#include "common/status_macros.h"

namespace sdm::cli {

absl::Status ForecastWriter::Write(int recording, const v1::PredictSequenceResponse& part) {
  if (!json_) return WriteCsv(recording, part);
  Hold(recording, part);
  return absl::OkStatus();
}

absl::Status ForecastWriter::WriteHeader(bool with_interval) {
  if (std::ranges::all_of(cue_.header, &std::string::empty)) return absl::OkStatus();
  for (const std::string& name : cue_.header) csv_.Text(name);
  for (int i = 0; with_interval && i < cue_.survey->roles().coordinates_size(); ++i) {
    const std::string& name = cue_.header[cue_.survey->roles().coordinates(i)];
    for (const char* end : {"_low", "_high"}) csv_.Text(absl::StrCat(name, end));
  }
  if (with_distance_) csv_.Text("distance");
  return csv_.EndRow();
}

absl::Status ForecastWriter::WriteCsv(int recording, const v1::PredictSequenceResponse& part) {
  constexpr int kTimeDigits = 15;
  if (!std::exchange(has_begun_, true)) SDM_RETURN_IF_ERROR(WriteHeader(!part.lows().empty()));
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
    for (int i = 0; !part.lows().empty() && i < roles.coordinates_size(); ++i) {
      csv_.Number(part.lows(row * roles.coordinates_size() + i));
      csv_.Number(part.highs(row * roles.coordinates_size() + i));
    }
    if (with_distance_) csv_.Number(part.distances(row), 4);
    SDM_RETURN_IF_ERROR(csv_.EndRow());
  }
  return absl::OkStatus();
}

void ForecastWriter::Hold(int recording, const v1::PredictSequenceResponse& part) {
  const v1::ColumnRoles& roles = cue_.survey->roles();
  for (int row = 0; row < part.distances_size(); ++row) {
    const auto row_of = [&](const auto& values) {
      const auto first = values.begin() + ptrdiff_t{row} * roles.coordinates_size();
      return Report::List(first, first + roles.coordinates_size());
    };
    rows_.emplace_back(row_of(part.rows()));
    if (!part.lows().empty()) {
      lows_.emplace_back(row_of(part.lows()));
      highs_.emplace_back(row_of(part.highs()));
    }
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
    if (!lows_.empty()) report.Add("lows", std::move(lows_)).Add("highs", std::move(highs_));
    if (!keys_.empty()) report.Add("keys", std::move(keys_));
    SDM_RETURN_IF_ERROR(out_.Write(report.Json()));
  }
  return out_.Commit();
}

}  // namespace sdm::cli
