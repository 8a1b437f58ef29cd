#include "server/migration/version_1.h"

#include "common/status_macros.h"
#include "core/table/types/limits.h"
#include "internal/continuous.pb.h"

namespace sdm::server::version_1 {
namespace {

using google::protobuf::Message;

constexpr size_t kMaxUnitBytes = 32;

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

v1::TableConfig ReadTableConfig(StateReader& in) {
  // Whether a category was declared was not kept. Words such as "NA" stay names where they were.
  v1::TableConfig config;
  config.set_label(in.GetString(table::kMaxTextBytes));
  config.set_label_type(static_cast<v1::LabelType>(in.Get<uint8_t>()));
  config.set_label_inferred(config.label_type() == v1::LABEL_TYPE_CLASSES);
  for (size_t left = in.GetSize(table::kMaxColumns, sizeof(v1::ColumnSpec)); left > 0; --left) {
    v1::ColumnSpec& column = *config.add_columns();
    column.set_name(in.GetString(table::kMaxTextBytes));
    column.set_type(static_cast<v1::ColumnType>(in.Get<uint8_t>()));
    column.set_inferred(column.type() == v1::COLUMN_TYPE_CATEGORY);
    column.set_period(in.Get<double>());
    column.set_unit(in.GetString(kMaxUnitBytes));
  }
  config.set_rule(static_cast<v1::TableRule>(in.Get<uint8_t>() + 1));
  config.set_locations(in.Get<uint32_t>());
  config.set_evolve(in.Get<uint8_t>() != 0);
  config.set_match_case(in.Get<uint8_t>() != 0);
  config.set_seed(in.Get<uint64_t>());
  config.set_decimal_comma(in.Get<uint8_t>() != 0);
  config.set_label_unit(in.GetString(kMaxUnitBytes));
  return config;
}

absl::StatusOr<SequenceMemory> LoadSequence(StateReader& in, ThreadPool& pool,
                                            v1::SequenceConfig& config) {
  SDM_ASSIGN_OR_RETURN(ContinuousMemory memory,
                       ContinuousMemory::Load(ReadContinuousConfig(in), in, pool, /*version=*/1));
  std::vector<std::string> columns(memory.config().data_width);
  for (std::string& name : columns) name = in.GetString(SequenceConfig::kMaxNameBytes);
  config.set_time_step(in.Get<double>());
  config.set_decimal_comma(in.Get<uint8_t>() != 0);
  for (size_t left = in.GetSize(columns.size(), sizeof(std::string)); left > 0; --left) {
    config.add_units(in.GetString(kMaxUnitBytes));
  }
  if (!in.Require(memory.config().addresses_are_history, "it is no sequence")) return in.status();
  return SequenceMemory::LoadVersion1(std::move(memory), std::move(columns), in);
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

std::string UpgradeCatalogueOutcome(absl::string_view outcome) {
  StringSource source(outcome);
  StateReader in(source);
  return ReadIdentity(in).SerializeAsString();
}

}  // namespace sdm::server::version_1
