#include "server/binary/fixed_model.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "core/binary/parts.h"
#include "internal/binary.pb.h"
#include "server/binary/binary_messages.h"
#include "server/migration/version_1.h"
#include "server/storage/stored_message.h"

namespace sdm::server {
namespace {

void AppendAddress(const BinaryMemory& memory, uint32_t location, std::string& out) {
  const size_t row_bytes = PackedBytes(memory.config().address_bits);
  out.resize(out.size() + row_bytes);
  memory.addresses().GetAddress(
      location, {reinterpret_cast<uint8_t*>(&out[out.size() - row_bytes]), row_bytes});
}

}  // namespace

absl::StatusOr<std::unique_ptr<Model>> FixedModel::LoadPart(StateReader& in, uint32_t version,
                                                            Share share, ThreadPool& pool) {
  SDM_ASSIGN_OR_RETURN(const BinarySettings settings, BinarySettings::Load(in, version));
  const BinaryConfig& config = settings.config;
  in.Require(settings.share.value_or(share) == share, "it is not this shard's part");
  if (!in.Require(CanSplit(config, share.shards), "the memory cannot be split")) return in.status();
  const LocationRange range = RangeOfPart(config, share.shard, share.shards);
  const LocationRange saved = settings.share ? range : config.AllLocations();
  SDM_ASSIGN_OR_RETURN(auto part, BinaryMemory::Load(in, config, saved, range, pool));
  return std::make_unique<FixedModel>(std::move(part), share);
}

Condition FixedModel::Diagnose() const {
  if (memory_->totals().unstored_rows > 0) return Condition::kLosingWrites;
  return config().CanBeOverloaded() && *Fullness() > 1 ? Condition::kOverloaded : Condition::kSound;
}

std::function<void()> FixedModel::BeginSave(StateWriter& out) {
  settings().Save(out);
  return memory_->BeginSave(out);
}

absl::StatusOr<std::string> FixedModel::Upgrade(absl::string_view change,
                                                uint32_t /*version*/) const {
  return version_1::UpgradeBinaryChange(change, settings().share.has_value());
}

absl::StatusOr<PreparedChange> FixedModel::Prepare(absl::string_view change, uint64_t rows_ahead) {
  SDM_ASSIGN_OR_RETURN(const auto parsed, ParseChange<stored::BinaryChange>(change));
  if (parsed->has_erase()) return NeedsGrowingMemoryError("an erase");
  SDM_ASSIGN_OR_RETURN(const WriteBatch batch, ToBatch(parsed->write(), config()));
  SDM_ASSIGN_OR_RETURN(WritePlan plan, memory_->PlanWrite(batch, rows_ahead));
  if (parsed->has_unstored_rows()) plan.unstored_rows = parsed->unstored_rows();

  PreparedChange prepared{.rows = plan.writes, .growth_bytes = plan.growth_bytes};
  // The plan refers to the bytes of `parsed`.
  prepared.apply = [this, parsed, plan = std::move(plan)]() -> absl::StatusOr<std::string> {
    const uint64_t unstored_before = memory_->totals().unstored_rows;
    memory_->Apply(plan);
    v1::WriteResponse outcome;
    outcome.set_rows(plan.batch.size());
    outcome.set_unstored_rows(memory_->totals().unstored_rows - unstored_before);
    return outcome.SerializeAsString();
  };
  return prepared;
}

absl::Status FixedModel::Read(PackedRows cues, const RecallOptions& options,
                              const IsCancelled& cancelled, v1::ReadResponse& response) const {
  SDM_ASSIGN_OR_RETURN(const auto results, Recall(*memory_, cues, options, cancelled));
  DescribeRecall(results, options.with_selected, response);
  return absl::OkStatus();
}

absl::StatusOr<LocationSummary> FixedModel::Summarize() const {
  return LocationSummary{locations(), 0, memory_->totals(), MeasureUsage(memory_->counters())};
}

absl::StatusOr<v1::ListInformativeLocationsResponse> FixedModel::ListInformative(
    const v1::ListInformativeLocationsRequest& request) const {
  const BinaryMemory& memory = *memory_;
  if (request.count() > 1000) {
    return absl::InvalidArgumentError(
        absl::StrCat("count is ", request.count(), "; the limit is 1000"));
  }
  SDM_ASSIGN_OR_RETURN(const std::vector<InformativeLocation> best,
                       MostInformativeLocations(memory, request.data_bit(),
                                                InformativeCount(request), request.min_writes()));
  v1::ListInformativeLocationsResponse response;
  for (const InformativeLocation& found : best) {
    v1::ListInformativeLocationsResponse::Location& out = *response.add_locations();
    out.set_location(memory.range().first + found.location);
    AppendAddress(memory, found.location, *out.mutable_address());
    out.set_writes(found.writes);
    out.set_probability(found.probability);
    out.set_r(found.informative_share);
    out.set_weight(found.weight);
  }
  if (memory.totals().rows > 0) response.set_prior(memory.totals().Prior(request.data_bit()));
  return response;
}

void FixedModel::ExportLocation(uint32_t location, CounterRow counters,
                                v1::ExportBinaryMemoryResponse& part) const {
  AppendAddress(*memory_, location, *part.mutable_addresses());
  part.add_writes(memory_->counters().writes(location));
  memory_->counters().row(location).Visit([&](auto from) {
    counters.Visit([&](auto to) { std::copy_n(from.begin(), to.size(), to.begin()); });
  });
}

}  // namespace sdm::server
