#include "server/binary/binary_messages.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "common/status_macros.h"

namespace sdm::server {
namespace {

// The API's enums list the core's values in the same order, after an UNSPECIFIED of 0.
template <typename Core>
absl::StatusOr<std::optional<Core>> FromApi(int value, int max, absl::string_view field) {
  if (value < 0 || value > max) {
    return absl::InvalidArgumentError(absl::StrCat(field, " is ", value, ", which has no meaning"));
  }
  return value == 0 ? std::nullopt : std::optional(static_cast<Core>(value - 1));
}

template <typename Api, typename Core>
constexpr Api ToApi(Core value) {
  return static_cast<Api>(static_cast<int>(value) + 1);
}

static_assert(ToApi<int>(AddressKind::kGrown) == v1::ADDRESS_KIND_GROWN);
static_assert(ToApi<int>(WriteMode::kCorrect) == v1::WRITE_MODE_CORRECT);
static_assert(ToApi<int>(Scatter::kNormal) == v1::SCATTER_NORMAL);
static_assert(ToApi<int>(ReadRule::kCentred) == v1::READ_RULE_CENTRED);
static_assert(ToApi<int>(RecallOutcome::kOutOfIterations) == v1::READ_OUTCOME_OUT_OF_ITERATIONS);

template <typename T>
std::optional<T> If(bool present, T value) {
  return present ? std::optional(value) : std::nullopt;
}

absl::StatusOr<BinaryOptions> ToOptions(const v1::BinaryConfig& message) {
  BinaryOptions options{
      .address_bits = message.address_bits(),
      .data_bits = If(message.has_data_bits(), message.data_bits()),
      .locations = If(message.has_locations(), message.locations()),
      .radius = If(message.has_radius(), message.radius()),
      .nearest = If(message.has_nearest(), message.nearest()),
      .expected_items = If(message.has_expected_items(), message.expected_items()),
      .evolve = message.evolve(),
      .seed = If(message.has_seed(), message.seed()),
      .locations_per_pattern =
          If(message.has_locations_per_pattern(), message.locations_per_pattern()),
      .pattern_radius = If(message.has_pattern_radius(), message.pattern_radius()),
  };
  SDM_ASSIGN_OR_RETURN(options.addresses,
                       FromApi<AddressKind>(message.addresses(), v1::AddressKind_MAX, "addresses"));
  SDM_ASSIGN_OR_RETURN(options.scatter,
                       FromApi<Scatter>(message.scatter(), v1::Scatter_MAX, "scatter"));
  SDM_ASSIGN_OR_RETURN(const std::optional<WriteMode> writes,
                       FromApi<WriteMode>(message.write_mode(), v1::WriteMode_MAX, "write_mode"));
  options.writes = writes.value_or(WriteMode::kAdd);
  return options;
}

}  // namespace

absl::StatusOr<BinaryConfig> ResolveConfig(const v1::BinaryConfig& asked, uint64_t patterns) {
  SDM_ASSIGN_OR_RETURN(BinaryOptions options, ToOptions(asked));
  if (patterns == 0 && options.FixedSetting().empty()) options.addresses = AddressKind::kGrown;
  return BinaryConfig::Resolve(options, patterns);
}

absl::StatusOr<BinaryConfig> FromMessage(const v1::BinaryConfig& message) {
  SDM_ASSIGN_OR_RETURN(const BinaryOptions given, ToOptions(message));
  const BinaryConfig config{
      .address_bits = message.address_bits(),
      .data_bits = message.data_bits(),
      .locations = static_cast<uint32_t>(std::min(message.locations(), kMaxLocations + 1)),
      .radius = message.radius(),
      .nearest = message.nearest(),
      .expected_items = message.expected_items(),
      .seed = message.seed(),
      .addresses = given.addresses.value_or(AddressKind::kGenerated),
      .writes = given.writes,
      .evolve = message.evolve(),
      .pattern_radius = message.pattern_radius(),
      .scatter = given.scatter.value_or(Scatter::kUniform)};
  SDM_RETURN_IF_ERROR(config.Check());
  return config;
}

v1::BinaryConfig ToMessage(const BinaryConfig& config) {
  v1::BinaryConfig message;
  message.set_address_bits(config.address_bits);
  message.set_data_bits(config.data_bits);
  message.set_addresses(ToApi<v1::AddressKind>(config.addresses));
  if (config.expected_items > 0) message.set_expected_items(config.expected_items);
  message.set_locations(config.locations);
  if (config.grows()) return message;
  config.nearest > 0 ? message.set_nearest(config.nearest) : message.set_radius(config.radius);
  message.set_seed(config.seed);
  message.set_write_mode(ToApi<v1::WriteMode>(config.writes));
  message.set_evolve(config.evolve);
  if (config.addresses == AddressKind::kSeeded) {
    message.set_pattern_radius(config.pattern_radius);
    message.set_scatter(ToApi<v1::Scatter>(config.scatter));
  }
  return message;
}

uint32_t MaxRowsPerWrite(const BinaryConfig& config) {
  if (config.grows()) return config.MaxWriteRows();
  // In nanoseconds of one core, roughly. Evolving writes scan one by one, and update genes.
  constexpr double kMostWork = 1e9;
  const double per_address_bit = config.evolve                                 ? 5e-3
                                 : config.addresses == AddressKind::kGenerated ? 5e-5
                                                                               : 5e-4;
  const double per_selected =
      config.evolve ? 2.0 * (config.address_bits + config.data_bits) : 0.15 * config.data_bits;
  const double selected = config.ExpectedSelected().value_or(config.locations);
  const double work =
      per_address_bit * config.address_bits * config.locations + per_selected * selected;
  return static_cast<uint32_t>(std::clamp<double>(kMostWork / work, 1, config.MaxWriteRows()));
}

v1::BinaryExportHeader ExportHeader(const BinaryConfig& config, const LocationSummary& summary) {
  const WriteTotals& totals = summary.totals;
  v1::BinaryExportHeader header;
  *header.mutable_config() = ToMessage(config);
  header.mutable_config()->set_locations(summary.locations);
  header.set_writes(totals.rows);
  header.set_unstored_rows(totals.unstored_rows);
  header.set_selections(totals.selections);
  header.mutable_ones()->Add(totals.ones.begin(), totals.ones.end());
  return header;
}

WriteTotals TotalsIn(const v1::BinaryExportHeader& header) {
  return {header.writes(),
          header.unstored_rows(),
          header.selections(),
          {header.ones().begin(), header.ones().end()}};
}

absl::StatusOr<WriteBatch> ToBatch(const v1::WriteRequest& request, const BinaryConfig& config) {
  WriteBatch batch{
      .weights = {request.weights().data(), static_cast<size_t>(request.weights_size())},
      .keys = {request.keys().begin(), request.keys().end()}};
  SDM_ASSIGN_OR_RETURN(batch.addresses,
                       PackedRows::Check(request.addresses(), config.address_bits, "addresses"));
  batch.data = batch.addresses;
  if (!request.data().empty()) {
    SDM_ASSIGN_OR_RETURN(batch.data, PackedRows::Check(request.data(), config.data_bits, "data"));
  } else if (config.address_bits != config.data_bits) {
    return absl::InvalidArgumentError(
        absl::StrCat("data is empty, but an address of ", config.address_bits,
                     " bits cannot be stored at itself as ", config.data_bits, " data bits"));
  }
  return batch;
}

void DescribeConfig(const BinaryConfig& config, v1::BinaryMemory& out) {
  *out.mutable_config() = ToMessage(config);
  out.set_max_write_rows(MaxRowsPerWrite(config));
  if (config.grows()) return;
  if (const auto selected = config.ExpectedSelected()) out.set_expected_selected(*selected);
  out.set_estimated_capacity(config.EstimatedCapacity());
}

absl::StatusOr<RecallOptions> ToRecallOptions(const v1::ReadRequest& request,
                                              const BinaryConfig& config) {
  RecallOptions options{.threshold = request.threshold(),
                        .iterations = request.iterations(),
                        .matches = request.matches(),
                        .with_sums = request.with_sums(),
                        .with_probabilities = request.with_probabilities(),
                        .with_selected = request.with_selected()};
  SDM_ASSIGN_OR_RETURN(options.rule, FromApi<ReadRule>(request.rule(), v1::ReadRule_MAX, "rule"));
  SDM_ASSIGN_OR_RETURN(options.mask,
                       PackedRows::Check(request.mask(), config.address_bits, "mask"));
  return options;
}

v1::ReadRequest ToRequest(const TallyOptions& options) {
  v1::ReadRequest request;
  request.set_rule(ToApi<v1::ReadRule>(options.rule.rule));
  request.set_with_probabilities(options.with_probabilities);
  request.set_with_selected(options.with_selected);
  return request;
}

void DescribeRecall(std::span<const Recollection> results, bool with_selected,
                    v1::ReadResponse& out) {
  for (const Recollection& result : results) {
    out.mutable_data()->append(reinterpret_cast<const char*>(result.data.data()),
                               result.data.size());
    out.add_written_locations(result.written_locations);
    out.add_outcomes(ToApi<v1::ReadOutcome>(result.outcome));
    out.add_iterations(result.iterations);
    out.mutable_sums()->Add(result.sums.begin(), result.sums.end());
    out.mutable_probabilities()->Add(result.probabilities.begin(), result.probabilities.end());
    out.mutable_selected()->Add(result.selected.begin(), result.selected.end());
    if (with_selected) out.add_selected_counts(result.selected.size());
  }
}

void DescribeStats(const LocationSummary& summary, const BinaryConfig& config,
                   v1::GetBinaryStatsResponse& out) {
  const auto& [locations, keyed_locations, totals, usage] = summary;
  out.set_writes(totals.rows);
  out.set_keyed_locations(keyed_locations);
  if (config.grows()) return;
  const auto rows = static_cast<double>(totals.rows);
  out.set_unstored_rows(totals.unstored_rows);
  out.set_unused_share(1 - usage.used_locations / locations);
  out.set_busiest_location_writes(usage.most_writes);
  out.set_load(rows / static_cast<double>(config.EstimatedCapacity()));
  if (usage.writes > 0) {
    out.set_mean_selected(static_cast<double>(totals.selections) / rows);
    out.set_load_skew(usage.Skew(locations));
  }

  if (totals.unstored_rows > 0) {
    out.add_advice(absl::StrCat(totals.unstored_rows,
                                " writes selected no location and are lost; create the memory "
                                "with a larger radius, or with nearest"));
  }
  if (!config.CanBeOverloaded()) return;
  if (out.load() > 1) {
    out.add_advice(
        absl::StrFormat("the writes are %.1f times the capacity; if they are distinct items to "
                        "recall, use a growing memory, or create this one with more expected items",
                        out.load()));
  }
  constexpr double kUnevenSkew = 3;
  if (out.load_skew() > kUnevenSkew && config.HasUniformAddresses()) {
    out.add_advice(
        "the writes crowd onto a few locations; unless that comes from repeats, use a growing "
        "memory, or create this one from patterns like them");
  }
}

}  // namespace sdm::server
