#include <algorithm>
#include <array>
#include <cmath>

#include "core/continuous/sequence/score.h"
#include "core/continuous/sequence/sequence_memory.h"
#include "core/continuous/types/real_rows.h"
#include "internal/continuous.pb.h"
#include "server/continuous/continuous_kinds.h"
#include "server/continuous/real_model.h"
#include "server/migration/version_1.h"

namespace sdm::server {

namespace {

// Not resolved.
absl::StatusOr<SequenceConfig> FromMessage(const v1::SequenceConfig& message) {
  SequenceConfig config{.columns = {message.columns().begin(), message.columns().end()},
                        .history = message.history(),
                        .habits = {message.time_step(),
                                   message.decimal_comma(),
                                   {message.units().begin(), message.units().end()}}};
  SDM_ASSIGN_OR_RETURN(config.memory, ToConfig(message.settings()));
  return config;
}

v1::SequenceConfig ToMessage(const SequenceConfig& config) {
  v1::SequenceConfig message;
  message.mutable_columns()->Add(config.columns.begin(), config.columns.end());
  message.set_history(config.history);
  message.set_time_step(config.habits.time_step);
  message.set_decimal_comma(config.habits.decimal_comma);
  message.mutable_units()->Add(config.habits.units.begin(), config.habits.units.end());
  Describe(config.memory, *message.mutable_settings());
  return message;
}

}  // namespace

using Hosted = RealModel<SequenceMemory>;

template <>
void Hosted::SaveSettings(StateWriter& out) const {
  stored::SequenceSettings settings;
  *settings.mutable_config() = ToMessage(memory_.settings());
  PutMessage(settings, out);
}

template <>
absl::StatusOr<std::unique_ptr<Model>> Hosted::Load(StateReader& in, uint32_t version,
                                                    ThreadPool& pool) {
  if (version == 1) return Host(version_1::LoadSequence(in, pool));
  stored::SequenceSettings settings;
  SDM_RETURN_IF_ERROR(GetMessage(in, settings));
  absl::StatusOr<SequenceConfig> config = FromMessage(settings.config());
  SDM_RETURN_IF_ERROR(AsDamage(config.status()));
  return Host(SequenceMemory::Load(*std::move(config), in, pool));
}

template <>
absl::StatusOr<std::string> Hosted::Upgrade(absl::string_view change, uint32_t /*version*/) const {
  return version_1::UpgradeSequenceChange(change);
}

template <>
absl::StatusOr<PreparedChange> Hosted::Prepare(absl::string_view change, uint64_t /*rows_ahead*/) {
  SDM_ASSIGN_OR_RETURN(const auto parsed, ParseChange<stored::SequenceChange>(change));
  const v1::LearnSequenceRequest& learn = parsed->learn();
  Piece piece{.rows = SpanOf(learn.rows()),
              .recording = learn.recording(),
              .ends_recording = learn.end_recording(),
              .temperature = TemperatureOf(learn)};
  if (learn.has_first_row()) piece.first_row = learn.first_row();
  SDM_ASSIGN_OR_RETURN(const size_t rows, memory_.Check(piece));
  // The piece refers to the values of `parsed`.
  const auto apply = [this, parsed, piece, rows]() -> absl::StatusOr<std::string> {
    SDM_ASSIGN_OR_RETURN(const size_t writes, memory_.Learn(piece));
    v1::LearnSequenceResponse outcome;
    outcome.set_rows(rows);
    outcome.set_writes(writes);
    return outcome.SerializeAsString();
  };
  return PreparedChange{.rows = rows, .growth_bytes = memory_.GrowthBytes(), .apply = apply};
}

const Kind kSequenceKind{.name = "sequence", .version = 2, .load = Hosted::Load};

namespace {

void DescribeConfig(const SequenceConfig& config, v1::SequenceMemory& out) {
  *out.mutable_config() = ToMessage(config);
  Describe(config.memory, *out.mutable_learned());
}

absl::Status Create(Call& call, const v1::CreateSequenceMemoryRequest& request,
                    v1::CreateSequenceMemoryResponse& response) {
  const v1::SequenceConfig& given = request.config();
  SDM_ASSIGN_OR_RETURN(SequenceConfig config, FromMessage(given));
  SDM_RETURN_IF_ERROR(config.Resolve());
  DescribeConfig(config, *response.mutable_sequence_memory());
  return call.Create(
      {.kind = kSequenceKind,
       .name = request.name(),
       .request_id = request.request_id(),
       .digest = DigestOf(given),
       .bytes = SequenceMemory::Bytes(config.memory),
       .validate_only = request.validate_only()},
      [&] { return Hosted::Host(SequenceMemory::Create(config, call.pool())); },
      *response.mutable_sequence_memory()->mutable_memory());
}

absl::Status Get(Call& call, const v1::GetSequenceMemoryRequest& request,
                 v1::GetSequenceMemoryResponse& response) {
  SDM_ASSIGN_OR_RETURN(const auto hosted,
                       call.Find(kSequenceKind, request.name(), request.memory_id()));
  v1::SequenceMemory& out = *response.mutable_sequence_memory();
  const auto model = hosted->Read<Hosted>();
  const SequenceMemory& sequence = model->memory();
  Describe(hosted, *out.mutable_memory());
  DescribeConfig(sequence.settings(), out);
  Describe(sequence.memory(), *out.mutable_learned());
  out.set_rows(sequence.rows());
  out.set_recordings(sequence.recordings());
  out.set_open_recordings(sequence.open_recordings());
  return absl::OkStatus();
}

absl::Status Learn(Call& call, const v1::LearnSequenceRequest& request,
                   v1::LearnSequenceResponse& response) {
  SDM_ASSIGN_OR_RETURN(const auto hosted,
                       call.Find(kSequenceKind, request.name(), request.memory_id()));
  stored::SequenceChange change;
  *change.mutable_learn() = WithoutNames(request);
  return call.Change(*hosted, {request.request_id(), DigestOf(change.learn())}, change, response);
}

template <typename State>
std::string ContinuationOf(const State& state) {
  StringSink sink;
  StateWriter writer(sink);
  state.Save(writer);
  return std::move(sink.bytes());
}

absl::Status ReadContinuation(absl::string_view bytes, absl::FunctionRef<void(StateReader&)> load) {
  StringSource source(bytes);
  StateReader reader(source);
  load(reader);
  const bool complete = reader.ok();
  reader.Get<uint8_t>();  // Fails at the end.
  if (complete && !reader.ok()) return absl::OkStatus();
  return absl::InvalidArgumentError(
      "continuation is not from a like call to this memory; send it back as it came");
}

absl::StatusOr<Rollout> StartRollout(const SequenceMemory& sequence,
                                     const v1::PredictSequenceRequest& request) {
  const std::array given = {!request.cue().empty(), !request.recording().empty(),
                            !request.continuation().empty()};
  if (std::ranges::count(given, true) != 1) {
    return absl::InvalidArgumentError("give exactly one of cue, recording and continuation");
  }
  if (!request.cue().empty()) return sequence.Start(SpanOf(request.cue()));
  if (!request.recording().empty()) return sequence.StartFromRecording(request.recording());
  absl::StatusOr<Rollout> rollout;
  SDM_RETURN_IF_ERROR(ReadContinuation(request.continuation(), [&](StateReader& in) {
    rollout = Rollout::Load(in, sequence.history(), sequence.columns().size());
  }));
  return rollout;
}

absl::Status Predict(Call& call, const v1::PredictSequenceRequest& request,
                     v1::PredictSequenceResponse& response) {
  SDM_ASSIGN_OR_RETURN(const auto hosted,
                       call.Find(kSequenceKind, request.name(), request.memory_id()));
  const auto model = hosted->Read<Hosted>();
  SDM_ASSIGN_OR_RETURN(Rollout rollout, StartRollout(model->memory(), request));
  SDM_ASSIGN_OR_RETURN(const ContinuousRecall recall,
                       model->memory().Continue(rollout, request.steps(), call.cancelled()));
  Assign(recall.data, *response.mutable_rows());
  Assign(recall.distances, *response.mutable_distances());
  response.set_continuation(ContinuationOf(rollout));
  return absl::OkStatus();
}

void DescribeScore(const Score& score, const std::vector<std::string>& names,
                   v1::ScoreSequenceResponse& out) {
  out.set_rows(score.rows());
  if (const auto nmse = score.Normalized(&Score::Column::squared_error)) {
    out.set_nmse(*nmse);
    out.set_last_value_nmse(*score.Normalized(&Score::Column::squared_error_of_last_value));
  }
  for (size_t i = 0; i < names.size() && score.rows() > 0; ++i) {
    const Score::Column& sums = score.columns()[i];
    v1::ScoreSequenceResponse::Column& column = *out.add_columns();
    column.set_name(names[i]);
    column.set_rmse(std::sqrt(sums.squared_error / score.rows()));
    if (score.Varies(sums)) column.set_nmse(Bounded(sums.squared_error / sums.squared_deviation));
  }
  out.set_continuation(ContinuationOf(score));
}

absl::Status ScoreRows(Call& call, const v1::ScoreSequenceRequest& request,
                       v1::ScoreSequenceResponse& response) {
  SDM_ASSIGN_OR_RETURN(const auto hosted,
                       call.Find(kSequenceKind, request.name(), request.memory_id()));
  const auto model = hosted->Read<Hosted>();
  const SequenceMemory& sequence = model->memory();
  SDM_ASSIGN_OR_RETURN(Score score, Score::Start(sequence, std::max(1U, request.steps())));
  if (!request.continuation().empty()) {
    SDM_RETURN_IF_ERROR(
        ReadContinuation(request.continuation(), [&](StateReader& in) { score.Load(in); }));
  }
  if (request.new_recording()) score.StartRecording();
  SDM_RETURN_IF_ERROR(score.Add(sequence, SpanOf(request.rows()), call.cancelled()));
  DescribeScore(score, sequence.columns(), response);
  return absl::OkStatus();
}

}  // namespace

void AddSequenceRoutes(Routes& routes) {
  routes.Add(Role::kReadWrite, Create);
  routes.Add(Role::kReadOnly, Get);
  routes.Add(Role::kReadWrite, Learn);
  routes.Add(Role::kReadOnly, Predict);
  routes.Add(Role::kReadOnly, ScoreRows);
  routes.Add(Role::kReadOnly,
             ExportLocations<SequenceMemory, kSequenceKind, v1::ExportSequenceMemoryRequest,
                             v1::ExportSequenceMemoryResponse>);
}

}  // namespace sdm::server
