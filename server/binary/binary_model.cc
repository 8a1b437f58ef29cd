#include "server/binary/binary_model.h"

#include <bit>

#include "absl/strings/str_cat.h"
#include "common/binary_limits.h"
#include "common/status_macros.h"
#include "core/binary/growing/neighbours.h"
#include "internal/binary.pb.h"
#include "server/binary/binary_messages.h"
#include "server/binary/fixed_model.h"
#include "server/binary/growing_model.h"
#include "server/migration/version_1.h"
#include "server/storage/stored_message.h"

namespace sdm::server {
namespace {

absl::StatusOr<std::unique_ptr<Model>> Load(StateReader& in, uint32_t version, ThreadPool& pool) {
  SDM_ASSIGN_OR_RETURN(const BinarySettings settings, BinarySettings::Load(in, version));
  if (!in.Require(!settings.share, "it is one shard's part of a memory")) return in.status();
  if (settings.config.grows()) return GrowingModel::Load(settings.config, in, pool);
  const LocationRange all = settings.config.AllLocations();
  SDM_ASSIGN_OR_RETURN(auto memory, BinaryMemory::Load(in, settings.config, all, all, pool));
  return std::make_unique<FixedModel>(std::move(memory));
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

absl::Status WriteWholeSnapshot(const SnapshotHeader& header, const RequestWindow& requests,
                                const BinaryConfig& config, ByteSink& sink,
                                absl::FunctionRef<absl::Status(StateWriter&)> save) {
  FrameWriter frames(sink);
  StateWriter out(frames);
  header.Save(out);
  requests.Save(out);
  BinarySettings{config}.Save(out);
  absl::Status saved = save(out);
  SDM_RETURN_IF_ERROR(out.status());
  SDM_RETURN_IF_ERROR(saved);
  return frames.Finish();
}

BinaryModel::BinaryModel(const BinarySettings& settings)
    : settings_(settings),
      expected_selected_(
          config().grows()
              ? kMaxNeighbours
              : static_cast<size_t>(config().ExpectedSelected().value_or(config().locations))),
      max_rows_per_write_(MaxRowsPerWrite(config())) {}

void BinaryModel::Describe(v1::BinaryMemory& out) const {
  DescribeConfig(config(), out);
  if (config().grows()) out.mutable_config()->set_locations(locations());
}

absl::StatusOr<v1::ExportBinaryMemoryResponse> BinaryModel::Export(uint32_t first,
                                                                   uint32_t counter_bytes) const {
  const size_t bits = config().data_bits;
  const size_t row_bytes = bits * counter_bytes;
  const size_t location_bytes = PackedBytes(config().address_bits) + sizeof(uint64_t) + row_bytes +
                                (config().grows() ? kMaxKeyBytes : 0);
  const size_t count =
      std::min<size_t>(locations() - std::min(first, locations()), (2 << 20) / location_bytes);
  v1::ExportBinaryMemoryResponse part;
  part.set_counter_bytes(counter_bytes);
  std::string& counters = *part.mutable_counters();
  counters.resize(count * row_bytes);
  for (uint32_t i = 0; i < count; ++i) {
    ExportLocation(first + i, {&counters[i * row_bytes], counter_bytes, bits}, part);
  }
  return part;
}

absl::Status BinaryModel::Import(uint64_t first, const v1::ExportBinaryMemoryResponse& part,
                                 absl::FunctionRef<absl::Status()> account) {
  SDM_ASSIGN_OR_RETURN(const PackedRows addresses,
                       PackedRows::Check(part.addresses(), config().address_bits, "addresses"));
  const size_t count = addresses.size();
  const size_t row_bytes = config().data_bits * size_t{part.counter_bytes()};
  if (count > 0 && (!std::has_single_bit(part.counter_bytes()) || part.counter_bytes() > 8)) {
    return absl::InvalidArgumentError(
        absl::StrCat("counter_bytes is ", part.counter_bytes(), "; it must be 1, 2, 4 or 8"));
  }
  if (std::cmp_not_equal(part.writes_size(), count) ||
      part.counters().size() != count * row_bytes ||
      (!part.keys().empty() && std::cmp_not_equal(part.keys_size(), count))) {
    return absl::InvalidArgumentError(
        absl::StrCat("a part has ", count, " addresses, but ", part.writes_size(), " writes, ",
                     part.keys_size(), " keys and ", part.counters().size(),
                     " bytes of counters, of which a row takes ", row_bytes));
  }
  std::vector<int64_t> counters(config().data_bits);
  for (int i = 0; i < part.writes_size(); ++i) {
    const CounterRow row{const_cast<char*>(&part.counters()[i * row_bytes]), part.counter_bytes(),
                         counters.size()};
    row.Visit([&](auto from) { std::ranges::copy(from, counters.begin()); });
    const absl::string_view key = part.keys().empty() ? absl::string_view() : part.keys(i);
    SDM_RETURN_IF_ERROR(ImportLocation(first + i, {addresses[i], part.writes(i), counters, key}));
    SDM_RETURN_IF_ERROR(account());
  }
  return absl::OkStatus();
}

}  // namespace sdm::server
