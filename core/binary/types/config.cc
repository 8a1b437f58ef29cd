#include "core/binary/types/config.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_format.h"
#include "common/status_macros.h"
#include "core/binary/types/binomial.h"

namespace sdm {
namespace {

constexpr uint64_t kDefaultExpectedItems = 1000;
// Kanerva's ratio. A memory holds several times more, but its items then lose their pull on noisy
// cues.
constexpr uint64_t kLocationsPerItem = 100;
constexpr uint32_t kDefaultLocationsPerPattern = 20;
// Below this width the rows of a Hadamard block repeat.
constexpr uint32_t kMinGeneratedBits = 64;
constexpr uint32_t kMinEvolvingNearest = 5;

template <typename... Args>
absl::Status Invalid(const absl::FormatSpec<Args...>& format, const Args&... args) {
  return absl::InvalidArgumentError(absl::StrFormat(format, args...));
}

absl::Status CheckRange(absl::string_view field, std::optional<uint64_t> value, uint64_t min,
                        uint64_t max) {
  if (!value || (*value >= min && *value <= max)) return absl::OkStatus();
  return Invalid("%s is %d; it must be from %d to %d", field, *value, min, max);
}

absl::Status CheckCombination(const BinaryOptions& options, bool has_patterns) {
  if (options.addresses == AddressKind::kGrown && !options.FixedSetting().empty()) {
    return Invalid("%s describes a fixed memory, and grown addresses a growing one; give one",
                   options.FixedSetting());
  }
  if (options.radius && options.nearest) {
    return Invalid("radius and nearest are two ways to select locations; give one");
  }
  if (options.evolve && options.writes == WriteMode::kCorrect) {
    return Invalid("evolve ranks locations by their counts, which correcting writes do not keep");
  }
  if (options.evolve && options.radius) {
    return Invalid(
        "evolve moves locations towards the data, where a radius would select them all; give "
        "nearest instead");
  }
  if (options.evolve && options.addresses == AddressKind::kGenerated) {
    return Invalid("generated addresses cannot evolve; leave addresses unset");
  }
  if (options.addresses && has_patterns != (options.addresses == AddressKind::kSeeded)) {
    return has_patterns ? Invalid("patterns set the addresses; leave addresses unset")
                        : Invalid("seeded addresses need patterns");
  }
  if (options.locations && options.locations_per_pattern) {
    return Invalid("locations and locations_per_pattern both set the size; give one");
  }
  if (!has_patterns &&
      (options.locations_per_pattern || options.pattern_radius || options.scatter)) {
    return Invalid("locations_per_pattern, pattern_radius and scatter need patterns");
  }
  if (options.addresses == AddressKind::kGenerated && options.address_bits < kMinGeneratedBits) {
    return Invalid(
        "address_bits is %d, and generated addresses repeat below %d; use independent "
        "ones (--addresses independent)",
        options.address_bits, kMinGeneratedBits);
  }
  return absl::OkStatus();
}

// The patterns may be only a sample of the items, but each needs locations of its own.
uint64_t SeededItems(const BinaryOptions& options, uint64_t patterns) {
  return std::max(patterns, options.expected_items.value_or(0));
}

uint64_t DefaultLocations(const BinaryOptions& options, uint64_t patterns) {
  if (options.locations_per_pattern) return patterns * *options.locations_per_pattern;
  if (patterns > 0) return SeededItems(options, patterns) * kDefaultLocationsPerPattern;
  const uint64_t wanted =
      options.expected_items.value_or(kDefaultExpectedItems) * kLocationsPerItem;
  // A narrow space gains nothing from more than a few locations at each of its addresses.
  return std::min(wanted, uint64_t{16} << std::min(options.address_bits, 40U));
}

// The share of locations to select that gives the best ratio of signal to noise (Kanerva).
double BestActivation(const BinaryConfig& config) {
  return 1 / std::cbrt(2.0 * config.locations * static_cast<double>(config.expected_items));
}

uint32_t DefaultRadius(const BinaryConfig& config) {
  // With fewer, some addresses would select nothing, and their writes would be lost.
  constexpr double kMinSelected = 12;
  const double share =
      std::max(BestActivation(config), std::min(0.5, kMinSelected / config.locations));
  return std::min(Binomial(config.address_bits).RadiusFor(share), config.address_bits - 1);
}

absl::Status CheckRadius(const BinaryConfig& config) {
  const double share = Binomial(config.address_bits).ShareWithin(config.radius);
  const bool nothing = config.addresses != AddressKind::kSeeded && share * config.locations < 0.5;
  if (!nothing && share <= 0.95) return absl::OkStatus();
  return Invalid(
      "radius %d selects %s: %.3g of %d locations on average at %d address bits; try "
      "%d, or leave radius unset",
      config.radius, nothing ? "next to nothing" : "nearly everything", share * config.locations,
      config.locations, config.address_bits, DefaultRadius(config));
}

absl::Status ResolveSelection(const BinaryOptions& options, uint64_t patterns,
                              BinaryConfig& config) {
  if (options.radius) {
    config.radius = *options.radius;
    return CheckRadius(config);
  }
  if (options.nearest) {
    config.nearest = *options.nearest;
  } else if (patterns > 0) {
    config.nearest = std::max<uint64_t>(1, config.locations / SeededItems(options, patterns));
  } else if (config.evolve) {
    config.nearest = std::ceil(BestActivation(config) * config.locations);
  } else {
    config.radius = DefaultRadius(config);
    return absl::OkStatus();
  }
  const uint32_t fewest = config.evolve ? kMinEvolvingNearest : 1;
  if (!options.nearest) config.nearest = std::max(config.nearest, fewest);
  if (config.evolve && (config.nearest < fewest || config.locations <= fewest)) {
    return Invalid(
        "evolve compares the selected locations with each other, so nearest must be at least %d, "
        "and locations more than that",
        fewest);
  }
  return options.nearest
             ? CheckRange("nearest", config.nearest, 1, std::max(1U, config.locations - 1))
             : absl::OkStatus();
}

}  // namespace

absl::string_view BinaryOptions::FixedSetting() const {
  const std::pair<bool, absl::string_view> settings[] = {
      {addresses.value_or(AddressKind::kGrown) != AddressKind::kGrown, "addresses"},
      {locations.has_value(), "locations"},
      {radius.has_value(), "radius"},
      {nearest.has_value(), "nearest"},
      {seed.has_value(), "seed"},
      {writes == WriteMode::kCorrect, "write_mode"},
      {evolve, "evolve"}};
  for (const auto& [is_set, name] : settings) {
    if (is_set) return name;
  }
  return "";
}

absl::StatusOr<BinaryConfig> BinaryConfig::Resolve(const BinaryOptions& options,
                                                   uint64_t patterns) {
  SDM_RETURN_IF_ERROR(CheckRange("address_bits", options.address_bits, 1, kMaxBits));
  SDM_RETURN_IF_ERROR(CheckRange("data_bits", options.data_bits, 1, kMaxBits));
  SDM_RETURN_IF_ERROR(CheckRange("expected_items", options.expected_items, 1, kMaxLocations));
  SDM_RETURN_IF_ERROR(CheckRange("locations_per_pattern", options.locations_per_pattern, 1, 65536));
  SDM_RETURN_IF_ERROR(
      CheckRange("pattern_radius", options.pattern_radius, 0, options.address_bits / 2));
  SDM_RETURN_IF_ERROR(CheckCombination(options, patterns > 0));
  if (options.addresses == AddressKind::kGrown) {
    return BinaryConfig{.address_bits = options.address_bits,
                        .data_bits = options.data_bits.value_or(options.address_bits),
                        .expected_items = options.expected_items.value_or(0),
                        .addresses = AddressKind::kGrown};
  }
  const uint64_t locations = options.locations.value_or(DefaultLocations(options, patterns));
  SDM_RETURN_IF_ERROR(CheckRange("locations", locations, 1, kMaxLocations));

  BinaryConfig config{
      .address_bits = options.address_bits,
      .data_bits = options.data_bits.value_or(options.address_bits),
      .locations = static_cast<uint32_t>(locations),
      .expected_items = options.expected_items.value_or(
          patterns > 0 ? patterns : std::max<uint64_t>(1, locations / kLocationsPerItem)),
      .seed = options.seed.value_or(0),
      .writes = options.writes,
      .evolve = options.evolve,
  };
  if (patterns > 0) {
    config.addresses = AddressKind::kSeeded;
    config.pattern_radius = options.pattern_radius.value_or((options.address_bits + 25) / 50);
    config.scatter = options.scatter.value_or(Scatter::kUniform);
  } else {
    const bool stored = options.evolve || options.address_bits < kMinGeneratedBits;
    config.addresses =
        options.addresses.value_or(stored ? AddressKind::kIndependent : AddressKind::kGenerated);
  }
  SDM_RETURN_IF_ERROR(ResolveSelection(options, patterns, config));
  return config;
}

std::optional<double> BinaryConfig::ExpectedSelected() const {
  if (nearest > 0) return nearest;
  if (!HasUniformAddresses()) return std::nullopt;
  return Binomial(address_bits).ShareWithin(radius) * locations;
}

uint64_t BinaryConfig::EstimatedCapacity() const {
  const std::optional<double> selected = ExpectedSelected();
  if (!selected) return expected_items;
  double items = locations / std::max(1.0, *selected);
  if (addresses != AddressKind::kSeeded) {
    // An item's signal is its selected count; each other item adds noise where the two overlap.
    constexpr double kSquaredZForOneInAThousand = 9.55;
    const double overlap = *selected * *selected / locations;
    items = std::min(locations / (kSquaredZForOneInAThousand * (1 + overlap)),
                     std::exp2(std::min(address_bits, 63U)));
  }
  return static_cast<uint64_t>(std::max(1.0, items));
}

uint32_t BinaryConfig::MaxWriteRows() const {
  if (grows()) return kMaxBatchRows;
  constexpr double kMaxSelectionsPerWrite = 1 << 23;
  const double rows = kMaxSelectionsPerWrite / ExpectedSelected().value_or(locations);
  return static_cast<uint32_t>(std::clamp<double>(rows, 1, kMaxBatchRows));
}

absl::Status BinaryConfig::Check() const {
  SDM_RETURN_IF_ERROR(CheckRange("address_bits", address_bits, 1, kMaxBits));
  SDM_RETURN_IF_ERROR(CheckRange("data_bits", data_bits, 1, kMaxBits));
  if (grows()) return absl::OkStatus();
  SDM_RETURN_IF_ERROR(CheckRange("locations", locations, 1, kMaxLocations));
  SDM_RETURN_IF_ERROR(CheckRange("expected_items", expected_items, 1, kMaxLocations));
  SDM_RETURN_IF_ERROR(CheckRange("radius", radius, 0, address_bits - 1));
  SDM_RETURN_IF_ERROR(CheckRange("nearest", nearest, evolve ? 1 : 0, locations));
  if (evolve && (addresses == AddressKind::kGenerated || writes == WriteMode::kCorrect)) {
    return Invalid("evolve goes with neither generated addresses nor correcting writes");
  }
  return absl::OkStatus();
}

absl::Status NeedsFixedMemoryError(absl::string_view what) {
  return Invalid(
      "%s needs a fixed memory, and this one grows; create one with --addresses generated or with "
      "--patterns",
      what);
}

absl::Status NeedsGrowingMemoryError(absl::string_view what) {
  return Invalid(
      "%s needs a growing memory, and this one is fixed and blends its rows; create one with "
      "--addresses grown",
      what);
}

}  // namespace sdm
