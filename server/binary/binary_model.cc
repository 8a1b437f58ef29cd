#include "server/binary/binary_model.h"

#include "absl/strings/str_cat.h"
#include "common/status_macros.h"
#include "core/binary/parts.h"
#include "internal/binary.pb.h"
#include "server/binary/binary_kind.h"
#include "server/binary/binary_messages.h"
#include "server/migration/version_1.h"
#include "server/storage/stored_message.h"

namespace sdm::server {
namespace {

absl::StatusOr<std::unique_ptr<Model>> Load(StateReader& in, uint32_t version, ThreadPool& pool) {
  SDM_ASSIGN_OR_RETURN(const BinarySettings settings, BinarySettings::Load(in, version));
  if (!in.Require(!settings.share, "it is one shard's part of a memory")) return in.status();
  const LocationRange all = settings.config.AllLocations();
  SDM_ASSIGN_OR_RETURN(auto memory, BinaryMemory::Load(in, settings.config, all, all, pool));
  return std::make_unique<BinaryModel>(std::move(memory));
}

}  // namespace

const Kind kBinaryKind{.name = "binary", .version = 2, .load = Load};

absl::StatusOr<BinarySettings> BinarySettings::Load(StateReader& in, uint32_t version) {
  stored::BinarySettings message;
  if (version == 1) {
    message = version_1::ReadBinarySettings(in);
    SDM_RETURN_IF_ERROR(in.status());
  } else {
    SDM_RETURN_IF_ERROR(GetMessage(in, message));
  }
  const absl::StatusOr<BinaryConfig> config = FromMessage(message.config());
  SDM_RETURN_IF_ERROR(AsDamage(config.status()));
  BinarySettings settings{*config};
  if (message.has_part()) settings.share = {message.part().shard(), message.part().shards()};
  return settings;
}

void BinarySettings::Save(StateWriter& out) const {
  stored::BinarySettings message;
  *message.mutable_config() = ToMessage(config);
  if (share) {
    message.mutable_part()->set_shard(share->shard);
    message.mutable_part()->set_shards(share->shards);
  }
  PutMessage(message, out);
}

absl::StatusOr<std::unique_ptr<Model>> BinaryModel::LoadPart(StateReader& in, uint32_t version,
                                                             Share share, ThreadPool& pool) {
  SDM_ASSIGN_OR_RETURN(const BinarySettings settings, BinarySettings::Load(in, version));
  const BinaryConfig& config = settings.config;
  in.Require(settings.share.value_or(share) == share, "it is not this shard's part");
  if (!in.Require(CanSplit(config, share.shards), "the memory cannot be split")) return in.status();
  const LocationRange range = RangeOfPart(config, share.shard, share.shards);
  const LocationRange saved = settings.share ? range : config.AllLocations();
  SDM_ASSIGN_OR_RETURN(auto part, BinaryMemory::Load(in, config, saved, range, pool));
  return std::make_unique<BinaryModel>(std::move(part), share);
}

std::function<void()> BinaryModel::BeginSave(StateWriter& out) {
  BinarySettings{memory_->config(), share_}.Save(out);
  return memory_->BeginSave(out);
}

absl::StatusOr<std::string> BinaryModel::Upgrade(absl::string_view change,
                                                 uint32_t /*version*/) const {
  return version_1::UpgradeBinaryChange(change, share_.has_value());
}

absl::StatusOr<PreparedChange> BinaryModel::Prepare(absl::string_view change, uint64_t rows_ahead) {
  SDM_ASSIGN_OR_RETURN(const auto parsed, ParseChange<stored::BinaryChange>(change));
  const v1::WriteRequest* write = &parsed->write();
  const BinaryConfig& config = memory_->config();
  SDM_ASSIGN_OR_RETURN(const PackedRows addresses,
                       PackedRows::Check(write->addresses(), config.address_bits, "addresses"));
  PackedRows data = addresses;
  if (!write->data().empty()) {
    SDM_ASSIGN_OR_RETURN(data, PackedRows::Check(write->data(), config.data_bits, "data"));
  } else if (config.address_bits != config.data_bits) {
    return absl::InvalidArgumentError(
        absl::StrCat("data is empty, but an address of ", config.address_bits,
                     " bits cannot be stored at itself as ", config.data_bits, " data bits"));
  }
  SDM_ASSIGN_OR_RETURN(WritePlan plan, memory_->PlanWrite(addresses, data, rows_ahead));
  if (parsed->has_unstored_rows()) plan.unstored_rows = parsed->unstored_rows();

  PreparedChange prepared{.rows = addresses.size(), .growth_bytes = plan.growth_bytes};
  // The plan refers to the bytes of `parsed`.
  prepared.apply = [this, parsed, plan = std::move(plan)]() -> absl::StatusOr<std::string> {
    const uint64_t unstored_before = memory_->totals().unstored_rows;
    memory_->Apply(plan);
    v1::WriteResponse outcome;
    outcome.set_rows(plan.addresses.size());
    outcome.set_unstored_rows(memory_->totals().unstored_rows - unstored_before);
    return outcome.SerializeAsString();
  };
  return prepared;
}

}  // namespace sdm::server
