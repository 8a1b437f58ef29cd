#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "client/cli/table/table_file.h"
#include "sdm/sequence_memory.h"

namespace sdm::cli {

// Rows of coordinates in a scratch file, so that any number of them can be read in any order in
// constant memory. Not thread-safe.
class RowStore {
 public:
  RowStore() = default;
  RowStore(const RowStore&) = delete;
  ~RowStore();

  uint64_t size() const { return size_; }  // In values.
  absl::Status Append(client::RealRows values);

  // Of rows `width` wide that begin at the value `offset`. It views the store and `recording`, and
  // reads fastest from front to back.
  client::RecordingSource SourceOf(const v1::Recording& recording, uint64_t offset, size_t width);

 private:
  absl::Status Read(uint64_t offset, std::span<double> out) const;

  int descriptor_ = -1;  // Owned. Opened by the first Append.
  uint64_t size_ = 0;
  std::vector<double> piece_;  // What the sources have read last.
};

// A table file as recordings of coordinates. See docs/forecasts.md.
struct Trajectories {
  std::string name;
  std::vector<std::string> header;
  std::unique_ptr<v1::SurveySequenceResponse> survey;
  // Both have an entry for each of the survey's recordings.
  std::vector<client::RecordingSource> sources;
  std::vector<std::vector<std::string>> series_cells;

  // Has the server parse the rows of a surveyed file, and keeps them in `store`.
  static absl::StatusOr<Trajectories> Read(const client::Connection& connection, TableFile& file,
                                           v1::SurveySequenceResponse survey, RowStore& store);
};

// The coordinates of one batch of a surveyed file.
absl::StatusOr<v1::ParseSequenceResponse> Parse(const client::Connection& connection,
                                                const v1::SurveySequenceResponse& survey,
                                                client::TableRows& batch);

// The cells of `batch` that name the series of one of its rows.
std::vector<std::string> SeriesCells(const v1::ColumnRoles& roles, const client::TableRows& batch,
                                     uint64_t row);

// A recording and its file.
struct Part {
  const Trajectories* file;
  int index;

  const client::RecordingSource& source() const { return file->sources[index]; }
};

void AddParts(const Trajectories& file, std::vector<Part>& parts);
std::vector<client::RecordingSource> SourcesOf(const std::vector<Part>& parts);

// Leaves out, with a note, the recordings that have fewer than the `rows` that `purpose` takes.
// Fails if that leaves none.
absl::Status KeepLongEnough(std::vector<Part>& parts, uint64_t rows, absl::string_view purpose);

}  // namespace sdm::cli
