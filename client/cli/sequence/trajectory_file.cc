#include "client/cli/sequence/trajectory_file.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <map>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "client/cli/output/report.h"
#include "common/quoted.h"
#include "common/status_macros.h"
#include "common/text_cells.h"

namespace sdm::cli {

RowStore::~RowStore() {
  if (descriptor_ >= 0) close(descriptor_);
}

absl::Status RowStore::Append(client::RealRows values) {
  if (descriptor_ < 0) {
    SDM_ASSIGN_OR_RETURN(descriptor_, OpenScratchFile());
  }
  size_ += values.size();
  return WriteScratch(descriptor_,
                      {reinterpret_cast<const char*>(values.data()), values.size_bytes()});
}

absl::Status RowStore::Read(uint64_t offset, std::span<double> out) const {
  const ssize_t bytes =
      pread(descriptor_, out.data(), out.size_bytes(), static_cast<off_t>(offset * sizeof(double)));
  if (std::cmp_equal(bytes, out.size_bytes())) return absl::OkStatus();
  return absl::ErrnoToStatus(bytes < 0 ? errno : EIO, "cannot read the copy of the input");
}

client::RecordingSource RowStore::SourceOf(const v1::Recording& recording, uint64_t offset,
                                           size_t width) {
  // The run that was read last, and the rows before it.
  const auto read = [this, &runs = recording.runs(), offset, width, run = 0, before = uint64_t{0}](
                        uint64_t first, size_t count) mutable -> absl::StatusOr<client::RealRows> {
    if (first < before) before = run = 0;
    piece_.resize(count * width);
    for (size_t done = 0; done < count;) {
      if (run + 3 > runs.size()) return absl::InternalError("a recording has too few rows");
      const uint64_t length = runs[run + 1];
      const uint64_t within = first + done - before;
      if (within >= length) {
        before += length;
        run += 3;
        continue;
      }
      if (runs[run] < 0) {
        std::ranges::fill(std::span(piece_).subspan(done++ * width, width), NAN);
        continue;
      }
      const size_t rows = runs[run + 2] == 1 ? std::min(count - done, length - within) : 1;
      SDM_RETURN_IF_ERROR(Read(offset + (runs[run] + within * runs[run + 2]) * width,
                               std::span(piece_).subspan(done * width, rows * width)));
      done += rows;
    }
    return piece_;
  };
  return {recording.rows(), read};
}

absl::StatusOr<v1::ParseSequenceResponse> Parse(const client::Connection& connection,
                                                const v1::SurveySequenceResponse& survey,
                                                client::TableRows& batch) {
  v1::ParseSequenceRequest request;
  *request.mutable_format() = survey.format();
  *request.mutable_roles() = survey.roles();
  v1::ParseSequenceResponse response;
  SDM_RETURN_IF_ERROR(
      client::WithColumns(request, batch, [&] { return connection.Call(request, response); }));
  return response;
}

std::vector<std::string> SeriesCells(const v1::ColumnRoles& roles, const client::TableRows& batch,
                                     uint64_t row) {
  std::vector<std::string> cells;
  for (const uint32_t column : roles.series()) {
    cells.emplace_back(TextAt(batch[column], static_cast<int>(row)));
  }
  return cells;
}

absl::StatusOr<Trajectories> Trajectories::Read(const client::Connection& connection,
                                                TableFile& file, v1::SurveySequenceResponse survey,
                                                RowStore& store) {
  Trajectories read{file.name(), file.names(),
                    std::make_unique<v1::SurveySequenceResponse>(std::move(survey))};
  const v1::ColumnRoles& roles = read.survey->roles();
  std::map<uint64_t, size_t> named_rows;
  uint64_t surveyed = 0;
  for (const v1::Recording& recording : read.survey->recordings()) {
    named_rows[recording.named_row()] = read.sources.size();
    read.sources.push_back(store.SourceOf(recording, store.size(), roles.coordinates_size()));
    for (int run = 0; run + 3 <= recording.runs_size(); run += 3) {
      if (recording.runs(run) >= 0) surveyed += recording.runs(run + 1);
    }
  }
  read.series_cells.resize(read.sources.size());
  uint64_t rows = 0;
  const auto keep = [&](client::TableRows& batch) {
    const absl::StatusOr<v1::ParseSequenceResponse> parsed = Parse(connection, *read.survey, batch);
    SDM_RETURN_IF_ERROR(client::CountingFrom(rows, parsed.status()));
    const uint64_t first = std::exchange(rows, rows + client::CountRows(batch));
    for (auto at = named_rows.lower_bound(first); at != named_rows.lower_bound(rows); ++at) {
      read.series_cells[at->second] = SeriesCells(roles, batch, at->first - first);
    }
    return store.Append({parsed->rows().data(), static_cast<size_t>(parsed->rows_size())});
  };
  SDM_RETURN_IF_ERROR(file.ReadAll(keep));
  if (rows != surveyed) return absl::AbortedError(file.name() + " changed while it was read");
  if (file.first_gap() > 0) {
    Note(absl::StrCat(file.name(), ": line ", file.first_gap(),
                      " has no value, and does not count as a step"));
  }
  return read;
}

void AddParts(const Trajectories& file, std::vector<Part>& parts) {
  for (int i = 0; i < std::ssize(file.sources); ++i) parts.push_back({&file, i});
}

std::vector<client::RecordingSource> SourcesOf(const std::vector<Part>& parts) {
  std::vector<client::RecordingSource> sources(parts.size());
  std::ranges::transform(parts, sources.begin(), &Part::source);
  return sources;
}

absl::Status KeepLongEnough(std::vector<Part>& parts, uint64_t rows, absl::string_view purpose) {
  const auto is_long = [&](const Part& part) { return part.source().rows >= rows; };
  const auto short_ones = std::ranges::stable_partition(parts, is_long);
  if (short_ones.empty()) return absl::OkStatus();
  const auto& [file, index] = short_ones.front();
  const std::string series = absl::StrJoin(file->series_cells[index], ", ");
  const std::string problem = absl::StrCat(
      file->name, ": recording ", series.empty() ? absl::StrCat(index + 1) : QuotedCell(series),
      " has ", short_ones.front().source().rows, " rows, and ", purpose, " takes at least ", rows);
  if (short_ones.size() == parts.size()) return absl::InvalidArgumentError(problem);
  Note(absl::StrCat(problem, "; skipped ", short_ones.size(), " of ", parts.size(),
                    " recordings as too short"));
  parts.erase(short_ones.begin(), short_ones.end());
  return absl::OkStatus();
}

}  // namespace sdm::cli
