#include "server/migration/version_1.h"

#include "common/status_macros.h"
#include "common/unit_limit.h"
#include "core/table/types/checks.h"
#include "internal/continuous.pb.h"
#include "internal/table.pb.h"

namespace sdm::server::version_1 {
namespace {

using google::protobuf::Message;

// `request` is a case of `change`.
absl::StatusOr<std::string> Wrap(absl::string_view bytes, Message& request, Message& change) {
  if (!request.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) {
    return absl::DataLossError("a change of version 1 is damaged");
  }
  change.DiscardUnknownFields();  // A client's, which version 1 logged and ignored.
  return change.SerializeAsString();
}

}  // namespace

stored::Identity ReadIdentity(StateReader& in) {
  constexpr size_t kMaxBytes = 64;
  stored::Identity identity;
  identity.set_name(in.GetString(kMaxBytes));
  identity.set_id(in.GetString(kMaxBytes));
  identity.set_kind(in.GetString(kMaxBytes));
  identity.set_create_micros(in.Get<int64_t>());
  return identity;
}

stored::SnapshotHeader ReadHeader(StateReader& in) {
  stored::SnapshotHeader header;
  *header.mutable_identity() = ReadIdentity(in);
  header.set_kind_version(in.Get<uint32_t>());
  header.set_position(in.Get<uint64_t>());
  header.set_time_micros(in.Get<int64_t>());
  return header;
}

stored::BinarySettings ReadBinarySettings(StateReader& in) {
  stored::BinarySettings settings;
  v1::BinaryConfig& config = *settings.mutable_config();
  config.set_address_bits(in.Get<uint32_t>());
  if (config.address_bits() == 0) {  // The mark of a part.
    settings.mutable_part()->set_shard(in.Get<uint32_t>());
    settings.mutable_part()->set_shards(in.Get<uint32_t>());
    config.set_address_bits(in.Get<uint32_t>());
  }
  config.set_data_bits(in.Get<uint32_t>());
  config.set_locations(in.Get<uint32_t>());
  config.set_radius(in.Get<uint32_t>());
  config.set_nearest(in.Get<uint32_t>());
  config.set_pattern_radius(in.Get<uint32_t>());
  config.set_expected_items(in.Get<uint64_t>());
  config.set_seed(in.Get<uint64_t>());
  // These counted from 0, where the API has UNSPECIFIED.
  config.set_addresses(static_cast<v1::AddressKind>(in.Get<uint8_t>() + 1));
  config.set_write_mode(static_cast<v1::WriteMode>(in.Get<uint8_t>() + 1));
  config.set_scatter(static_cast<v1::Scatter>(in.Get<uint8_t>() + 1));
  config.set_evolve(in.Get<uint8_t>() != 0);
  return settings;
}

ContinuousConfig ReadContinuousConfig(StateReader& in) {
  ContinuousConfig config;
  if (in.Get<uint8_t>() != 0) config.model = ContinuousModelType::kPaper;
  config.addresses_are_history = in.Get<uint8_t>() != 0;
  config.address_width = in.Get<uint64_t>();
  config.data_width = in.Get<uint64_t>();
  config.locations = in.Get<uint64_t>();
  config.seed = in.Get<uint64_t>();
  config.gain = in.Get<double>();
  return config;
}

table::Config ReadTableConfig(StateReader& in) {
  table::Config config;
  config.label = in.GetString(table::kMaxTextBytes);
  config.label_type = table::GetEnum(in, table::LabelType::kNumber);
  config.columns.resize(in.GetSize(table::kMaxColumns, sizeof(table::ColumnSpec)));
  for (table::ColumnSpec& column : config.columns) {
    column.name = in.GetString(table::kMaxTextBytes);
    column.type = table::GetEnum(in, table::ColumnType::kIgnored);
    column.period = in.Get<double>();
    column.unit = in.GetString(kMaxUnitBytes);
  }
  config.rule = table::GetEnum(in, table::RuleKind::kRogers);
  config.locations = in.Get<uint32_t>();
  config.evolve = in.Get<uint8_t>() != 0;
  config.match_case = in.Get<uint8_t>() != 0;
  config.seed = in.Get<uint64_t>();
  config.decimal_comma = in.Get<uint8_t>() != 0;
  config.label_unit = in.GetString(kMaxUnitBytes);
  return config;
}

absl::StatusOr<SequenceMemory> LoadSequence(StateReader& in, ThreadPool& pool) {
  SDM_ASSIGN_OR_RETURN(ContinuousMemory memory,
                       ContinuousMemory::Load(ReadContinuousConfig(in), in, pool));
  std::vector<std::string> columns(memory.config().data_width);
  for (std::string& name : columns) name = in.GetString(SequenceConfig::kMaxNameBytes);
  FileHabits habits{.time_step = in.Get<double>(), .decimal_comma = in.Get<uint8_t>() != 0};
  habits.units.resize(in.GetSize(columns.size(), sizeof(std::string)));
  for (std::string& unit : habits.units) unit = in.GetString(kMaxUnitBytes);
  const absl::Status valid = habits.Check(columns.size());
  in.Require(valid.ok(), valid.message());
  if (!in.Require(memory.config().addresses_are_history, "it is no sequence")) return in.status();
  return SequenceMemory::LoadAround(std::move(memory), std::move(columns), std::move(habits), in);
}

absl::StatusOr<std::string> UpgradeCatalogueChange(absl::string_view change) {
  StringSource source(change);
  StateReader in(source);
  stored::CatalogueChange upgraded;
  const bool adds = in.Get<char>() == '+';
  *(adds ? upgraded.mutable_add() : upgraded.mutable_remove()) = ReadIdentity(in);
  SDM_RETURN_IF_ERROR(in.status());
  return upgraded.SerializeAsString();
}

absl::StatusOr<std::string> UpgradeBinaryChange(absl::string_view change, bool of_part) {
  stored::BinaryChange upgraded;
  if (of_part) {
    StringSource source(change);
    StateReader in(source);
    upgraded.set_unstored_rows(in.Get<uint32_t>());
    SDM_RETURN_IF_ERROR(in.status());
    change.remove_prefix(sizeof(uint32_t));
  }
  return Wrap(change, *upgraded.mutable_write(), upgraded);
}

absl::StatusOr<std::string> UpgradeContinuousChange(absl::string_view change) {
  stored::ContinuousChange upgraded;
  return Wrap(change, *upgraded.mutable_write(), upgraded);
}

absl::StatusOr<std::string> UpgradeSequenceChange(absl::string_view change) {
  stored::SequenceChange upgraded;
  return Wrap(change, *upgraded.mutable_learn(), upgraded);
}

absl::StatusOr<std::string> UpgradeTableChange(absl::string_view change) {
  stored::TableChange upgraded;
  return Wrap(change, *upgraded.mutable_learn(), upgraded);
}

std::string UpgradeCatalogueOutcome(absl::string_view outcome) {
  StringSource source(outcome);
  StateReader in(source);
  return ReadIdentity(in).SerializeAsString();
}

}  // namespace sdm::server::version_1
