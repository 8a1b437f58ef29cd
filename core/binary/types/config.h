#pragma once

#include <cstdint>
#include <optional>

#include "absl/status/statusor.h"

namespace sdm {

inline constexpr uint32_t kMaxBits = 16'384;
inline constexpr uint64_t kMaxLocations = 2'000'000'000;
inline constexpr uint32_t kMaxBatchRows = 4096;

enum class AddressKind : uint8_t {
  kGenerated = 0,    // Uniformly random, derived from the seed during each scan.
  kIndependent = 1,  // Uniformly random, drawn one by one and stored.
  kSeeded = 2,       // Scattered around the user's patterns.
  kGrown = 3,        // Those that have been written. The other kinds make a fixed memory.
};
enum class WriteMode : uint8_t { kAdd = 0, kCorrect = 1 };
enum class Scatter : uint8_t { kUniform = 0, kNormal = 1 };

// The streams of Random that a binary memory draws from its seed.
enum RandomStream : uint64_t {
  kColumnStream = 1,
  kMaskStream = 2,
  kFillerStream = 3,
  kIndependentStream = 4,
  kSeedingStream = 5,
  kEvolutionStream = 6,
};

// What a user asks for. Only the address width is required. The memory is fixed unless `addresses`
// says otherwise.
struct BinaryOptions {
  // The first of these that only a fixed memory has, by its name in the API. Empty if none is set.
  absl::string_view FixedSetting() const;

  uint32_t address_bits = 0;
  std::optional<uint32_t> data_bits;
  std::optional<uint64_t> locations;
  std::optional<uint32_t> radius;
  std::optional<uint32_t> nearest;
  std::optional<uint64_t> expected_items;
  std::optional<AddressKind> addresses;
  WriteMode writes = WriteMode::kAdd;
  bool evolve = false;
  std::optional<uint64_t> seed;

  // These three need patterns.
  std::optional<uint32_t> locations_per_pattern;
  std::optional<uint32_t> pattern_radius;
  std::optional<Scatter> scatter;
};

// Some of a memory's locations. `first` is a multiple of kBlockLocations.
struct LocationRange {
  uint32_t end() const { return first + count; }

  uint32_t first = 0;
  uint32_t count = 0;
};

// A memory's settings, with every default filled in. They never change.
struct BinaryConfig {
  // `patterns` is how many patterns will seed the addresses, or 0.
  static absl::StatusOr<BinaryConfig> Resolve(const BinaryOptions& options, uint64_t patterns = 0);
  // For settings that come from a save or an export, and not from Resolve.
  absl::Status Check() const;

  // A growing memory has only its widths, and `expected_items` as a hint.
  bool grows() const { return addresses == AddressKind::kGrown; }
  // The most rows in one write, which keeps its lists of selected locations within bounds.
  uint32_t MaxWriteRows() const;

  // The rest is for fixed memories.

  // Whether the addresses are uniformly random, so that distances to them are binomial.
  bool HasUniformAddresses() const { return addresses != AddressKind::kSeeded && !evolve; }
  // Locations that an address selects, on average. Unknown for a radius over other addresses.
  std::optional<double> ExpectedSelected() const;
  // About how many items can be stored before one bit in 1,000 reads back wrong.
  uint64_t EstimatedCapacity() const;
  // Correcting writes repeat their items on purpose, and an evolving memory is meant to overflow.
  bool CanBeOverloaded() const { return writes == WriteMode::kAdd && !evolve; }
  LocationRange AllLocations() const { return {0, locations}; }
  // The settings that size the tables of a part of the memory.
  BinaryConfig Narrowed(LocationRange range) const {
    BinaryConfig narrowed = *this;
    narrowed.locations = range.count;
    return narrowed;
  }

  uint32_t address_bits = 0;
  uint32_t data_bits = 0;
  uint32_t locations = 0;
  uint32_t radius = 0;  // Used when `nearest` is 0.
  uint32_t nearest = 0;
  uint64_t expected_items = 0;
  uint64_t seed = 0;
  AddressKind addresses = AddressKind::kGenerated;
  WriteMode writes = WriteMode::kAdd;
  bool evolve = false;
  uint32_t pattern_radius = 0;
  Scatter scatter = Scatter::kUniform;
};

// Refusals of something that only the other sort of memory has, such as "keys".
absl::Status NeedsFixedMemoryError(absl::string_view what);
absl::Status NeedsGrowingMemoryError(absl::string_view what);

}  // namespace sdm
