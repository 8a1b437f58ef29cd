#include <algorithm>
#include <array>
#include <cmath>

#include "core/continuous/sequence/score.h"
#include "core/continuous/sequence/sequence_memory.h"
#include "core/continuous/types/real_rows.h"
#include "internal/continuous.pb.h"
#include "server/continuous/real_kinds.h"
#include "server/migration/version_1.h"
#include "server/rows/clock.h"
#include "server/rows/sequence_reader.h"
#include "server/rows/survey_stream.h"
#include "server/storage/stored_message.h"

namespace sdm::server {
namespace {

// Checks all the settings, and resolves the core's.
absl::StatusOr<SequenceConfig> FromMessage(const v1::SequenceConfig& message) {
  SequenceConfig config{.columns = {message.columns().begin(), message.columns().end()},
                        .history = message.history(),
                        .chooses_history = message.chooses_history(),
                        .periods = {message.periods().begin(), message.periods().end()}};
  SDM_ASSIGN_OR_RETURN(config.memory, ToConfig(message.settings()));
  SDM_RETURN_IF_ERROR(config.Resolve());
  SDM_RETURN_IF_ERROR(rows::CheckReadingSettings(message));
  return config;
}

// Fills in the defaults.
v1::SequenceConfig Completed(v1::SequenceConfig message, const std::vector<std::string>& columns,
                             const ContinuousConfig& config, bool chooses_history) {
  message.DiscardUnknownFields();
  message.mutable_columns()->Assign(columns.begin(), columns.end());
  message.set_history(config.address_width / config.data_width);
  message.set_chooses_history(chooses_history);
  Describe(config, *message.mutable_settings());
  return message;
}

void DescribeChoice(const ColumnForecaster& forecaster, size_t address_rows,
                    v1::ColumnChoice& out) {
  const Method& method = forecaster.best();
  if (method.locations.later > 0.5) {
    out.set_basis(v1::FORECAST_BASIS_LOCATIONS);
  } else {
    const size_t season = method.ensemble.leading_form().season;
    out.set_basis(season == 0   ? v1::FORECAST_BASIS_LEVELS
                  : season == 1 ? v1::FORECAST_BASIS_CHANGES
                                : v1::FORECAST_BASIS_SEASONS);
  }
  const bool uses_ensemble = method.locations.later < 1;
  out.set_history(std::max(method.locations.any() ? address_rows : 0,
                           uses_ensemble ? method.ensemble.history() : 0));
  if (!uses_ensemble) return;
  for (const size_t season : forecaster.seasons()) out.add_seasons(season);
}

class SequenceModel final : public Model {
 public:
  static constexpr const Kind& kKind = kSequenceKind;

  // `memory` has the core's part of the settings.
  SequenceModel(SequenceMemory memory, const v1::SequenceConfig& given)
      : memory_(std::move(memory)) {
    *settings_.mutable_config() =
        Completed(given, memory_.columns(), memory_.config(), memory_.chooses_history());
  }

  const SequenceMemory& memory() const { return memory_; }
  const v1::SequenceConfig& config() const { return settings_.config(); }
  size_t Bytes() const override { return memory_.Bytes(); }

  void Describe(v1::SequenceMemory& out) const {
    *out.mutable_config() = config();
    server::Describe(memory_.memory(), *out.mutable_learned());
    out.set_rows(memory_.rows());
    out.set_recordings(memory_.recordings());
    out.set_open_recordings(memory_.open_recordings());
    out.set_cue_rows(memory_.cue_rows());
    for (size_t i = 0; i < memory_.columns().size() && memory_.rows() > 0; ++i) {
      v1::ColumnChoice& choice = *out.add_choices();
      choice.set_column(memory_.columns()[i]);
      DescribeChoice(memory_.choices().columns[i], memory_.history(), choice);
    }
  }

  absl::StatusOr<std::string> Upgrade(absl::string_view change,
                                      uint32_t /*version*/) const override {
    return version_1::UpgradeSequenceChange(change);
  }

  absl::StatusOr<PreparedChange> Prepare(absl::string_view change,
                                         uint64_t /*rows_ahead*/) override {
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
    return PreparedChange{.rows = rows, .growth_bytes = memory_.GrowthBytes(rows), .apply = apply};
  }

  std::function<void()> BeginSave(StateWriter& out) override {
    PutMessage(settings_, out);
    memory_.Save(out);
    return [] {};
  }

 private:
  SequenceMemory memory_;
  stored::SequenceSettings settings_;
};

absl::StatusOr<std::unique_ptr<Model>> Load(StateReader& in, uint32_t version, ThreadPool& pool) {
  stored::SequenceSettings settings;
  if (version == 1) {
    SDM_ASSIGN_OR_RETURN(SequenceMemory memory,
                         version_1::LoadSequence(in, pool, *settings.mutable_config()));
    auto model = std::make_unique<SequenceModel>(std::move(memory), settings.config());
    SDM_RETURN_IF_ERROR(AsDamage(rows::CheckReadingSettings(model->config())));
    return model;
  }
  SDM_RETURN_IF_ERROR(GetMessage(in, settings));
  absl::StatusOr<SequenceConfig> config = FromMessage(settings.config());
  SDM_RETURN_IF_ERROR(AsDamage(config.status()));
  SDM_ASSIGN_OR_RETURN(SequenceMemory memory, SequenceMemory::Load(*std::move(config), in, pool));
  return std::make_unique<SequenceModel>(std::move(memory), settings.config());
}

absl::StatusOr<ModelPlan> Plan(const v1::SequenceConfig& given, v1::SequenceMemory& out) {
  SDM_ASSIGN_OR_RETURN(const SequenceConfig config, FromMessage(given));
  *out.mutable_config() = Completed(given, config.columns, config.memory, config.chooses_history);
  out.set_cue_rows(config.cue_rows());
  out.mutable_learned()->set_max_call_rows(ContinuousMemory::MaxBatchRows(config.memory));
  const auto build = [config, &given](ThreadPool& pool) -> absl::StatusOr<std::unique_ptr<Model>> {
    SDM_ASSIGN_OR_RETURN(SequenceMemory memory, SequenceMemory::Create(config, pool));
    return std::make_unique<SequenceModel>(std::move(memory), given);
  };
  return ModelPlan{SequenceMemory::Bytes(config.memory), build};
}

absl::Status Survey(Call& call, const v1::SurveySequenceRequest& first,
                    v1::SurveySequenceResponse& response) {
  std::optional<v1::SequenceConfig> known;
  if (!first.name().empty()) {
    SDM_ASSIGN_OR_RETURN(const auto found, Find<SequenceModel>(call, first));
    known = found.Read()->config();
  }
  SDM_ASSIGN_OR_RETURN(rows::SequenceReader reader,
                       rows::SequenceReader::Begin(first, known ? &*known : nullptr));
  Reservation held(call.registry().host().budget);
  const auto settle = [&]() -> absl::StatusOr<bool> {
    SDM_RETURN_IF_ERROR(reader.Settle());
    SDM_RETURN_IF_ERROR(held.Grow(reader.Bytes()));
    return false;
  };
  SDM_RETURN_IF_ERROR(rows::ReceiveSurvey(
      call, first, [&](auto& batch) { return reader.Survey(batch); }, settle,
      [&](auto& batch) { return reader.Check(batch); }));
  SDM_ASSIGN_OR_RETURN(response, reader.Finish());
  return absl::OkStatus();
}

absl::Status Parse(Call& /*call*/, const v1::ParseSequenceRequest& request,
                   v1::ParseSequenceResponse& response) {
  return rows::ParseCoordinates(request, response);
}

absl::Status Learn(Call& call, const v1::LearnSequenceRequest& request,
                   v1::LearnSequenceResponse& response) {
  stored::SequenceChange change;
  *change.mutable_learn() = WithoutNames(request);
  return Change<SequenceModel>(call, request, DigestOf(change.learn()), change, response);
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
    rollout = Rollout::Load(in, sequence.history(), sequence.cue_rows(), sequence.columns().size());
  }));
  return rollout;
}

absl::Status ContinueClock(Call& call, const v1::PredictSequenceRequest& request,
                           v1::PredictSequenceResponse& response) {
  constexpr size_t kMaxCells = 400'000;
  rows::Clock clock;
  SDM_RETURN_IF_ERROR(
      ReadContinuation(request.clock(), [&](StateReader& in) { clock = rows::Clock::Load(in); }));
  if (clock.fields.size() * request.steps() > kMaxCells) {
    return rows::Invalid("with this clock, steps may be at most ", kMaxCells / clock.fields.size());
  }
  constexpr size_t kCellBytes = 128;
  SDM_RETURN_IF_ERROR(call.Reserve(kCellBytes * clock.fields.size() * request.steps()));
  clock.Continue(request.steps(), *response.mutable_times());
  response.set_local_times(clock.fields.front().calendar.is_local());
  response.set_clock(clock.Save());
  return absl::OkStatus();
}

absl::Status Predict(Call& call, const v1::PredictSequenceRequest& request,
                     v1::PredictSequenceResponse& response) {
  SDM_ASSIGN_OR_RETURN(const auto found, Find<SequenceModel>(call, request));
  const auto model = found.Read();
  const size_t values = request.steps() * (model->memory().columns().size() + 1);
  SDM_RETURN_IF_ERROR(call.Reserve(3 * sizeof(double) * values));
  SDM_ASSIGN_OR_RETURN(Rollout rollout, StartRollout(model->memory(), request));
  SDM_ASSIGN_OR_RETURN(
      const Forecast forecast,
      model->memory().Continue(rollout, request.steps(), request.interval(), call.cancelled()));
  Assign(forecast.rows, *response.mutable_rows());
  Assign(forecast.distances, *response.mutable_distances());
  Assign(forecast.lows, *response.mutable_lows());
  Assign(forecast.highs, *response.mutable_highs());
  response.set_continuation(ContinuationOf(rollout));
  return request.clock().empty() ? absl::OkStatus() : ContinueClock(call, request, response);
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
    column.set_rmse(std::sqrt(sums.squared_error / std::max(sums.count, 1.0)));
    if (score.Varies(sums)) column.set_nmse(Bounded(sums.squared_error / sums.squared_deviation));
  }
  out.set_continuation(ContinuationOf(score));
}

absl::Status ScoreRows(Call& call, const v1::ScoreSequenceRequest& request,
                       v1::ScoreSequenceResponse& response) {
  SDM_ASSIGN_OR_RETURN(const auto found, Find<SequenceModel>(call, request));
  const auto model = found.Read();
  const SequenceMemory& sequence = model->memory();
  SDM_RETURN_IF_ERROR(call.Reserve(4 * sizeof(double) * request.rows_size()));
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

const Kind kSequenceKind{.name = "sequence", .version = 2, .load = Load};

void AddSequenceRoutes(Routes& routes) {
  AddCreate<SequenceModel, v1::CreateSequenceMemoryRequest>(
      routes, &v1::CreateSequenceMemoryResponse::mutable_sequence_memory, Plan);
  AddGet<SequenceModel, v1::GetSequenceMemoryRequest>(
      routes, &v1::GetSequenceMemoryResponse::mutable_sequence_memory);
  routes.Add(Role::kReadOnly, Survey);
  routes.Add(Role::kReadOnly, Parse);
  routes.Add(Role::kReadWrite, Learn);
  routes.Add(Role::kReadOnly, Predict);
  routes.Add(Role::kReadOnly, ScoreRows);
  routes.Add(Role::kReadOnly, ExportLocations<SequenceModel, v1::ExportSequenceMemoryRequest,
                                              v1::ExportSequenceMemoryResponse>);
}

}  // namespace sdm::server
