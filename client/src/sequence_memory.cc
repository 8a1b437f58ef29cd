#include "sdm/sequence_memory.h"

#include "absl/strings/str_format.h"
#include "client/src/real_calls.h"
#include "common/status_macros.h"

namespace sdm::client {
namespace {

uint64_t CountAll(std::span<const RecordingSource> recordings) {
  uint64_t total = 0;
  for (const RecordingSource& recording : recordings) total += recording.rows;
  return total;
}

// At most `count` rows from `first` on.
absl::Status ReadPiece(const RecordingSource& source, uint64_t first, size_t count,
                       google::protobuf::RepeatedField<double>& out) {
  SDM_ASSIGN_OR_RETURN(const RealRows values,
                       source.read(first, std::min<uint64_t>(count, source.rows - first)));
  out.Assign(values.begin(), values.end());
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::vector<RecordingSource>> SequenceMemory::SourcesOf(
    std::span<const RealRows> recordings) const {
  std::vector<RecordingSource> sources;
  for (const RealRows values : recordings) {
    SDM_ASSIGN_OR_RETURN(const size_t rows,
                         CountRows(absl::StrFormat("recording %d", sources.size()), values, width(),
                                   /*may_be_missing=*/true));
    sources.push_back({rows, [values, width = width()](uint64_t first, size_t count) {
                         return values.subspan(first * width, count * width);
                       }});
  }
  return sources;
}

absl::Status SequenceMemory::SendPieces(v1::LearnSequenceRequest request,
                                        const RecordingSource& rows, Load& load,
                                        absl::FunctionRef<void()> after_each) const {
  const size_t count = rows.rows;
  const size_t step = RowsPerCall(description_.learned(), width());
  const bool end = request.end_recording();
  for (size_t row = 0; row < count || row == 0; row += step) {
    request.set_request_id(load.NextRequestId());
    SDM_RETURN_IF_ERROR(load.Record(ReadPiece(rows, row, step, *request.mutable_rows()), 0));
    if (request.has_first_row()) request.set_first_row(row);
    request.set_end_recording(end && row + step >= count);
    v1::LearnSequenceResponse response;
    SDM_RETURN_IF_ERROR(
        load.Record(connection_.Call(request, response), std::min(step, count - row)));
    request.clear_temperature();
    after_each();
  }
  return absl::OkStatus();
}

absl::StatusOr<uint64_t> SequenceMemory::Learn(std::span<const RealRows> recordings,
                                               const TrainingOptions& options) const {
  SDM_ASSIGN_OR_RETURN(const std::vector<RecordingSource> sources, SourcesOf(recordings));
  return Learn(sources, options);
}

absl::StatusOr<uint64_t> SequenceMemory::Learn(std::span<const RecordingSource> recordings,
                                               const TrainingOptions& options) const {
  const uint64_t rows = CountAll(recordings);
  const size_t history = description_.config().history();
  for (size_t i = 0; i < recordings.size(); ++i) {
    if (recordings[i].rows > history) continue;
    return absl::InvalidArgumentError(
        absl::StrFormat("recording %d has %d rows; it needs more than the history of %d", i,
                        recordings[i].rows, history));
  }
  Load load(options.request_id);
  auto request = RequestFor<v1::LearnSequenceRequest>(description_.memory());
  request.set_recording(load.id() + "/");  // Apart from other loads, and from users' own names.
  request.set_first_row(0);
  request.set_end_recording(true);
  if (options.temperature) {
    *request.mutable_temperature() = ScheduleOf(options, rows - history * recordings.size());
  }
  for (uint32_t pass = 0; pass < options.passes; ++pass) {
    for (const RecordingSource& recording : recordings) {
      SDM_RETURN_IF_ERROR(SendPieces(request, recording, load, [&] {
        if (options.progress) options.progress(load.rows_done(), rows * options.passes);
      }));
      request.clear_temperature();
    }
  }
  return load.rows_done();
}

absl::Status SequenceMemory::Feed(const std::string& recording, RealRows rows, Load& load,
                                  bool end) const {
  SDM_ASSIGN_OR_RETURN(const std::vector<RecordingSource> sources, SourcesOf({&rows, 1}));
  return Feed(recording, sources[0], load, end);
}

absl::Status SequenceMemory::Feed(const std::string& recording, const RecordingSource& rows,
                                  Load& load, bool end) const {
  if (recording.empty()) return absl::InvalidArgumentError("a live recording needs a name");
  auto request = RequestFor<v1::LearnSequenceRequest>(description_.memory());
  request.set_recording(recording);
  request.set_end_recording(end);
  return SendPieces(std::move(request), rows, load, [] {});
}

absl::Status SequenceMemory::Predict(RealRows cue, uint64_t steps, PredictionConsumer consume,
                                     const PredictOptions& options) const {
  SDM_ASSIGN_OR_RETURN(const size_t rows,
                       CountRows("the cue", cue, width(), /*may_be_missing=*/true));
  const size_t used = std::min<size_t>(rows, description_.cue_rows());
  auto request = RequestFor<v1::PredictSequenceRequest>(description_.memory());
  SetRows(cue, width(), rows - used, used, *request.mutable_cue());
  request.set_clock(options.clock);
  request.set_interval(options.interval);
  for (uint64_t done = 0; done < steps; done += request.steps()) {
    request.set_steps(
        std::min<uint64_t>(steps - done, RowsPerCall(description_.learned(), width())));
    v1::PredictSequenceResponse response;
    SDM_RETURN_IF_ERROR(connection_.Call(request, response));
    SDM_RETURN_IF_ERROR(consume(response));
    request.clear_cue();
    request.set_continuation(response.continuation());
    request.set_clock(response.clock());
  }
  return absl::OkStatus();
}

absl::StatusOr<v1::PredictSequenceResponse> SequenceMemory::Predict(
    RealRows cue, uint64_t steps, const PredictOptions& options) const {
  v1::PredictSequenceResponse all;
  SDM_RETURN_IF_ERROR(Predict(
      cue, steps,
      [&](const v1::PredictSequenceResponse& part) {
        all.MergeFrom(part);
        return absl::OkStatus();
      },
      options));
  return all;
}

absl::StatusOr<v1::ScoreSequenceResponse> SequenceMemory::Score(
    std::span<const RealRows> recordings, uint32_t steps, const Progress& progress) const {
  SDM_ASSIGN_OR_RETURN(const std::vector<RecordingSource> sources, SourcesOf(recordings));
  return Score(sources, steps, progress);
}

absl::StatusOr<v1::ScoreSequenceResponse> SequenceMemory::Score(
    std::span<const RecordingSource> recordings, uint32_t steps, const Progress& progress) const {
  const uint64_t total = CountAll(recordings);
  const size_t step =
      std::max<size_t>(1, RowsPerCall(description_.learned(), width()) / std::max(1U, steps));
  auto request = RequestFor<v1::ScoreSequenceRequest>(description_.memory());
  request.set_steps(steps);
  v1::ScoreSequenceResponse response;
  uint64_t done = 0;
  for (const RecordingSource& recording : recordings) {
    for (size_t row = 0; row < recording.rows; row += step) {
      SDM_RETURN_IF_ERROR(ReadPiece(recording, row, step, *request.mutable_rows()));
      request.set_new_recording(row == 0);
      request.set_continuation(response.continuation());
      response.Clear();
      SDM_RETURN_IF_ERROR(connection_.Call(request, response));
      if (progress) progress(done += request.rows_size() / width(), total);
    }
  }
  return response;
}

absl::Status SequenceMemory::Export(LocationConsumer consume) const {
  v1::ExportSequenceMemoryResponse part;
  return connection_.Download(RequestFor<v1::ExportSequenceMemoryRequest>(description_.memory()),
                              part, [&] { return consume(part.locations()); });
}

}  // namespace sdm::client
