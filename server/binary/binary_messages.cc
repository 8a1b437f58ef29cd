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

static_assert(ToApi<int>(AddressKind::kSeeded) == v1::ADDRESS_KIND_SEEDED);
static_assert(ToApi<int>(WriteMode::kCorrect) == v1::WRITE_MODE_CORRECT);
static_assert(ToApi<int>(Scatter::kNormal) == v1::SCATTER_NORMAL);
static_assert(ToApi<int>(ReadRule::kLogOdds) == v1::READ_RULE_LOG_ODDS);
static_assert(ToApi<int>(RecallOutcome::kOutOfIterations) == v1::READ_OUTCOME_OUT_OF_ITERATIONS);

template <typename T>
std::optional<T> If(bool present, T value) {
  return present ? std::optional(value) : std::nullopt;
}

}  // namespace

absl::StatusOr<BinaryOptions> ToOptions(const v1::BinaryConfig& message) {
  BinaryOptions options{
      .address_bits = message.address_bits(),
      .data_bits = If(message.has_data_bits(), message.data_bits()),
      .locations = If(message.has_locations(), message.locations()),
      .radius = If(message.has_radius(), message.radius()),
      .nearest = If(message.has_nearest(), message.nearest()),
      .expected_items = If(message.has_expected_items(), message.expected_items()),
      .evolve = message.evolve(),
      .seed = message.seed(),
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
  message.set_locations(config.locations);
  config.nearest > 0 ? message.set_nearest(config.nearest) : message.set_radius(config.radius);
  message.set_expected_items(config.expected_items);
  message.set_seed(config.seed);
  message.set_addresses(ToApi<v1::AddressKind>(config.addresses));
  message.set_write_mode(ToApi<v1::WriteMode>(config.writes));
  message.set_evolve(config.evolve);
  if (config.addresses == AddressKind::kSeeded) {
    message.set_pattern_radius(config.pattern_radius);
    message.set_scatter(ToApi<v1::Scatter>(config.scatter));
  }
  return message;
}

void DescribeConfig(const BinaryConfig& config, v1::BinaryMemory& out) {
  *out.mutable_config() = ToMessage(config);
  if (const auto selected = config.ExpectedSelected()) out.set_expected_selected(*selected);
  out.set_estimated_capacity(config.EstimatedCapacity());
  out.set_max_write_rows(config.MaxWriteRows());
}

absl::StatusOr<RecallOptions> ToRecallOptions(const v1::ReadRequest& request,
                                              const BinaryConfig& config) {
  RecallOptions options{.threshold = request.threshold(),
                        .iterations = request.iterations(),
                        .with_sums = request.with_sums(),
                        .with_probabilities = request.with_probabilities(),
                        .with_selected = request.with_selected()};
  SDM_ASSIGN_OR_RETURN(options.rule, FromApi<ReadRule>(request.rule(), v1::ReadRule_MAX, "rule"));
  SDM_ASSIGN_OR_RETURN(options.mask,
                       PackedRows::Check(request.mask(), config.address_bits, "mask"));
  return options;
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

void DescribeStats(const BinaryStats& stats, const BinaryConfig& config,
                   v1::GetBinaryStatsResponse& out) {
  out.set_writes(stats.writes);
  out.set_unstored_rows(stats.unstored_rows);
  out.set_mean_selected(stats.mean_selected);
  out.set_unused_share(stats.unused_share);
  out.set_load_skew(stats.load_skew);
  out.set_busiest_location_writes(stats.busiest_location_writes);
  out.set_load(static_cast<double>(stats.writes) / static_cast<double>(stats.estimated_capacity));

  if (stats.unstored_rows > 0) {
    out.add_advice(absl::StrCat(stats.unstored_rows,
                                " writes selected no location and are lost; create the memory "
                                "with a larger radius, or with nearest"));
  }
  // Correcting writes repeat their items on purpose, and an evolving memory is meant to overflow.
  if (config.writes == WriteMode::kCorrect || config.evolve) return;
  if (out.load() > 1) {
    out.add_advice(absl::StrFormat(
        "the writes are %.1f times the capacity; if they are distinct items to recall, create the "
        "memory with more expected items",
        out.load()));
  }
  constexpr double kUnevenSkew = 3;
  if (stats.load_skew > kUnevenSkew && config.HasUniformAddresses()) {
    out.add_advice(
        "the writes crowd onto a few locations; unless that comes from repeats, create the memory "
        "from patterns like them");
  }
}

}  // namespace sdm::server
