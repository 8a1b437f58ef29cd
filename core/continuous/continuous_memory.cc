#include "core/continuous/continuous_memory.h"

#include <algorithm>
#include <atomic>

#include "absl/strings/str_format.h"
#include "common/status_macros.h"
#include "core/continuous/linear/linear_model.h"
#include "core/continuous/paper_model.h"
#include "core/continuous/types/real_rows.h"

namespace sdm {
namespace {

constexpr size_t kMaxBatchNanoseconds = 2'000'000'000;
constexpr size_t kMaxAnswerValues = 3 << 17;  // 3 MiB.
constexpr size_t kRowsPerRun = 16;
// Bounds the scratch space of a run.
constexpr size_t kMostWeightsPerRun = 1 << 18;

bool IsPaper(const ContinuousConfig& config) { return config.model == ContinuousModelType::kPaper; }

}  // namespace

size_t ContinuousMemory::MaxBatchRows(const ContinuousConfig& config) {
  const size_t cost = IsPaper(config) ? PaperModel::RowCost(config) : LinearModel::RowCost(config);
  return std::clamp<size_t>(kMaxBatchNanoseconds / cost, 1,
                            kMaxAnswerValues / (config.data_width + 1));
}

ContinuousMemory::ContinuousMemory(const ContinuousConfig& config, ThreadPool& pool)
    : config_(config), pool_(&pool), max_batch_rows_(MaxBatchRows(config)) {
  if (IsPaper(config)) {
    auto paper = std::make_unique<PaperModel>(config, pool);
    paper_ = paper.get();
    model_ = std::move(paper);
  } else {
    auto linear = std::make_unique<LinearModel>(config, pool);
    linear_ = linear.get();
    model_ = std::move(linear);
  }
}

absl::StatusOr<ContinuousMemory> ContinuousMemory::Create(ContinuousConfig config,
                                                          ThreadPool& pool) {
  SDM_RETURN_IF_ERROR(config.Resolve());
  return ContinuousMemory(config, pool);
}

absl::StatusOr<ContinuousMemory> ContinuousMemory::Load(ContinuousConfig config, StateReader& in,
                                                        ThreadPool& pool, uint32_t version) {
  const absl::Status valid = config.Resolve();
  if (!in.Require(valid.ok(), valid.message()) || !in.Allow(Bytes(config))) return in.status();
  ContinuousMemory memory(config, pool);
  memory.rows_written_ = in.Get<uint64_t>();
  if (version == 1 && memory.linear_ != nullptr) {
    memory.linear_->LoadVersion1(in);
  } else {
    memory.model_->Load(in);
  }
  if (!in.Require(memory.rows_written_ == 0 || memory.locations_used() > 0, "no locations")) {
    return in.status();
  }
  return memory;
}

void ContinuousMemory::Save(StateWriter& out) const {
  out.Put<uint64_t>(rows_written_);
  model_->Save(out);
}

size_t ContinuousMemory::Bytes(const ContinuousConfig& config) {
  return IsPaper(config) ? PaperModel::Bytes(config) : LinearModel::Bytes(config);
}

std::optional<double> ContinuousMemory::temperature() const {
  return paper_ != nullptr ? std::optional(paper_->temperature()) : std::nullopt;
}

uint64_t ContinuousMemory::wild_rows() const {
  return linear_ != nullptr ? linear_->wild_rows() : 0;
}

bool ContinuousMemory::IsUsuallyNonnegative(size_t column) const {
  // The oldest row of the addresses and the data together cover all the rows.
  return linear_ != nullptr && linear_->usual().low(column) >= 0 &&
         linear_->usual().low(config_.address_width + column) >= 0;
}

absl::Status ContinuousMemory::CheckRowCount(absl::string_view field, size_t rows) const {
  if (rows <= max_batch_rows_) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrFormat(
      "%s has %d rows; this memory takes at most %d in one call, so send them in parts", field,
      rows, max_batch_rows_));
}

absl::Status ContinuousMemory::CheckTemperature(
    const std::optional<TemperatureSchedule>& temperature) const {
  if (!temperature) return absl::OkStatus();
  if (paper_ != nullptr) return temperature->Check();
  return absl::InvalidArgumentError(
      "temperature is set, but the linear model has none; leave it out, or use the paper model");
}

absl::Status ContinuousMemory::CheckNotEmpty() const {
  if (rows_written_ > 0) return absl::OkStatus();
  return absl::FailedPreconditionError("the memory has learned nothing yet, so it has no answer");
}

absl::StatusOr<size_t> ContinuousMemory::Check(const ContinuousBatch& batch) const {
  SDM_RETURN_IF_ERROR(CheckTemperature(batch.temperature));
  SDM_ASSIGN_OR_RETURN(const size_t rows,
                       CountRealRows("addresses", batch.addresses, config_.address_width));
  SDM_ASSIGN_OR_RETURN(const size_t data_rows,
                       CountRealRows("data", batch.data, config_.data_width));
  if (rows != data_rows) {
    return absl::InvalidArgumentError(absl::StrFormat(
        "addresses has %d rows and data has %d; send one row of data for each address", rows,
        data_rows));
  }
  SDM_RETURN_IF_ERROR(CheckRowCount("addresses", rows));
  return rows;
}

absl::Status ContinuousMemory::Write(const ContinuousBatch& batch, std::vector<size_t>* wild) {
  SDM_ASSIGN_OR_RETURN(const size_t rows, Check(batch));
  if (batch.temperature) paper_->SetTemperature(*batch.temperature);
  for (size_t row = 0; row < rows; ++row) {
    const std::span<const double> address = RowOf(batch.addresses, config_.address_width, row);
    const std::span<const double> data = RowOf(batch.data, config_.data_width, row);
    const uint64_t wild_before = wild_rows();
    const bool is_judged = rows_written_ >= UsualRanges::kFirstRows;
    WriteRow(address, data);
    if (wild != nullptr && is_judged && wild_rows() > wild_before) wild->push_back(row);
  }
  return absl::OkStatus();
}

void ContinuousMemory::WriteRow(std::span<const double> address, std::span<const double> data) {
  model_->Write(address, data);
  if (++rows_written_ != UsualRanges::kFirstRows || linear_ == nullptr) return;
  if (std::unique_ptr<LinearModel> relearned = linear_->RelearnIfWild(config_, *pool_)) {
    linear_ = relearned.get();
    model_ = std::move(relearned);
  }
}

absl::Status ContinuousMemory::ForEachRun(size_t rows, const IsCancelled& cancelled,
                                          absl::FunctionRef<void(size_t, size_t)> task) const {
  const size_t step = std::clamp<size_t>(kMostWeightsPerRun / config_.locations, 1, kRowsPerRun);
  std::atomic<bool> stopped = false;
  pool_->ParallelFor((rows + step - 1) / step, [&](size_t run) {
    if (stopped || cancelled()) {
      stopped = true;
      return;
    }
    task(run * step, std::min(step, rows - run * step));
  });
  return stopped ? absl::CancelledError("the read was cancelled") : absl::OkStatus();
}

absl::StatusOr<ContinuousRecall> ContinuousMemory::Read(std::span<const double> addresses,
                                                        const IsCancelled& cancelled) const {
  SDM_ASSIGN_OR_RETURN(const size_t rows,
                       CountRealRows("addresses", addresses, config_.address_width));
  SDM_RETURN_IF_ERROR(CheckRowCount("addresses", rows));
  SDM_RETURN_IF_ERROR(CheckNotEmpty());
  ContinuousRecall recall{.data = std::vector<double>(rows * config_.data_width),
                          .distances = std::vector<double>(rows)};
  SDM_RETURN_IF_ERROR(ForEachRun(rows, cancelled, [&](size_t first, size_t count) {
    model_->ReadRows(
        addresses.subspan(first * config_.address_width, count * config_.address_width),
        std::span(recall.data).subspan(first * config_.data_width, count * config_.data_width),
        std::span(recall.distances).subspan(first, count));
  }));
  return recall;
}

LocationRows ContinuousMemory::Locations(size_t first, size_t count) const {
  count = std::min(count, locations_used() - std::min(first, locations_used()));
  LocationRows rows{.addresses = std::vector<double>(count * config_.address_width),
                    .data = std::vector<double>(count * config_.data_width),
                    .counts = std::vector<double>(count)};
  for (size_t i = 0; i < count; ++i) {
    rows.counts[i] =
        model_->GetLocation(first + i, RowOf<double>(rows.addresses, config_.address_width, i),
                            RowOf<double>(rows.data, config_.data_width, i));
  }
  return rows;
}

}  // namespace sdm
