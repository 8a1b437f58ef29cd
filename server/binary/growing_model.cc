#include "server/binary/growing_model.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "common/defaults.h"
#include "internal/binary.pb.h"
#include "server/binary/binary_messages.h"
#include "server/storage/stored_message.h"

namespace sdm::server {

absl::StatusOr<std::unique_ptr<Model>> GrowingModel::Load(const BinaryConfig& config,
                                                          StateReader& in, ThreadPool& pool) {
  auto model = std::make_unique<GrowingModel>(config, pool);
  model->memory_.Load(in);
  SDM_RETURN_IF_ERROR(in.status());
  return model;
}

std::function<void()> GrowingModel::BeginSave(StateWriter& out) {
  settings().Save(out);
  return memory_.BeginSave(out);
}

absl::StatusOr<std::string> GrowingModel::Upgrade(absl::string_view /*change*/,
                                                  uint32_t version) const {
  return absl::DataLossError(absl::StrCat("version ", version, " had no growing memories"));
}

absl::StatusOr<PreparedChange> GrowingModel::Prepare(absl::string_view change,
                                                     uint64_t rows_ahead) {
  SDM_ASSIGN_OR_RETURN(const auto parsed, ParseChange<stored::BinaryChange>(change));
  SDM_ASSIGN_OR_RETURN(PreparedChange prepared, parsed->has_erase()
                                                    ? PrepareErase(parsed->erase())
                                                    : PrepareWrite(parsed->write(), rows_ahead));
  // It owns the request from here on.
  prepared.apply = [parsed, apply = std::move(prepared.apply)] { return apply(); };
  return prepared;
}

absl::StatusOr<PreparedChange> GrowingModel::PrepareWrite(const v1::WriteRequest& request,
                                                          uint64_t rows_ahead) {
  SDM_ASSIGN_OR_RETURN(WriteBatch batch, ToBatch(request, config()));
  SDM_ASSIGN_OR_RETURN(const GrowingMemory::WriteCost cost, memory_.CheckWrite(batch, rows_ahead));
  auto apply = [this, batch = std::move(batch)] {
    v1::WriteResponse outcome;
    outcome.set_rows(batch.size());
    outcome.set_checked_rows(batch.size());
    outcome.set_misread_rows(memory_.Write(batch));
    return outcome.SerializeAsString();
  };
  return PreparedChange{
      .rows = cost.writes, .growth_bytes = cost.growth_bytes, .apply = std::move(apply)};
}

absl::StatusOr<PreparedChange> GrowingModel::PrepareErase(const v1::EraseRequest& request) {
  GrowingMemory::Erasure erasure{.keys = {request.keys().begin(), request.keys().end()}};
  SDM_ASSIGN_OR_RETURN(erasure.addresses,
                       PackedRows::Check(request.addresses(), config().address_bits, "addresses"));
  SDM_RETURN_IF_ERROR(memory_.CheckErase(erasure));
  PreparedChange prepared{.rows = erasure.size(), .erases = true};
  prepared.apply = [this, erasure = std::move(erasure)] {
    const GrowingMemory::Erased erased = memory_.Erase(erasure);
    v1::EraseResponse outcome;
    outcome.set_erased_locations(erased.locations);
    outcome.set_missing_rows(erased.missing_rows);
    return outcome.SerializeAsString();
  };
  return prepared;
}

absl::Status GrowingModel::Read(PackedRows cues, const RecallOptions& options,
                                const IsCancelled& cancelled, v1::ReadResponse& response) const {
  SDM_ASSIGN_OR_RETURN(const auto results, Recall(memory_, cues, options, cancelled));
  DescribeRecall(results, options.with_selected, response);
  size_t key_bytes = 0;
  const auto key_of = [&](Hit hit) {
    const absl::string_view key = memory_.table().content(hit.location).key();
    key_bytes += key.size();
    return std::string(key);
  };
  for (const Recollection& result : results) {
    response.add_keys(result.matches.empty() ? "" : key_of(result.matches[0]));
    response.add_distances(result.matches.empty() ? 0 : result.matches[0].distance);
    response.add_familiar(result.familiar);
    if (options.matches == 0) continue;
    response.add_match_counts(result.matches.size());
    for (const Hit hit : result.matches) {
      v1::ReadResponse::Match& match = *response.add_matches();
      match.set_key(key_of(hit));
      match.set_distance(hit.distance);
      match.set_data(std::string(AsText(memory_.Data({&hit.location, 1}))));
    }
    if (key_bytes > kMaxMessageBytes) {
      return absl::InvalidArgumentError(
          absl::StrCat("the keys of the matches pass a reply's limit of ", kMaxMessageBytes,
                       " bytes; read fewer rows in one call"));
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<LocationSummary> GrowingModel::Summarize() const {
  const GrownLocations& table = memory_.table();
  uint64_t most_writes = 0;
  for (uint32_t location = 0; location < table.size(); ++location)
    most_writes = std::max(most_writes, table.content(location).writes());
  return LocationSummary{table.size(),
                         table.keyed(),
                         {.rows = table.writes()},
                         {.counter_bytes = CounterBytesFor(most_writes)}};
}

absl::StatusOr<v1::ListInformativeLocationsResponse> GrowingModel::ListInformative(
    const v1::ListInformativeLocationsRequest& /*request*/) const {
  return NeedsFixedMemoryError("a list of informative locations");
}

void GrowingModel::ExportLocation(uint32_t location, CounterRow counters,
                                  v1::ExportBinaryMemoryResponse& part) const {
  const Content& content = memory_.table().content(location);
  absl::StrAppend(part.mutable_addresses(), AsText(memory_.table().address(location)));
  part.add_writes(content.writes());
  part.add_keys(std::string(content.key()));
  counters.Visit([&](auto to) { std::ranges::copy(memory_.Counters({&location, 1}), to.begin()); });
}

}  // namespace sdm::server
