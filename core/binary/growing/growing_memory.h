#pragma once

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "core/base/thread_pool.h"
#include "core/binary/growing/neighbours.h"
#include "core/binary/types/write_batch.h"

namespace sdm {

// A memory whose locations appear where it is written. Each key has a location of its own, and rows
// without a key share the one at their address. Read it with Recall (recall.h).
//
// Const methods may run side by side, and BeginSave beside them. Any other method runs alone.
class GrowingMemory {
 public:
  // `pool` must outlive the memory.
  GrowingMemory(const BinaryConfig& config, ThreadPool& pool)
      : config_(config), pool_(pool), table_(config), neighbours_(table_, pool) {}

  struct WriteCost {
    uint64_t writes;      // The sum of the weights.
    size_t growth_bytes;  // The most that the rows can add to Bytes().
  };
  // Refuses what Write must not be given, after batches with `writes_ahead` writes in all.
  absl::StatusOr<WriteCost> CheckWrite(const WriteBatch& batch, uint64_t writes_ahead) const;
  // Returns how many of the rows do not read back, because their address has other data too.
  uint32_t Write(const WriteBatch& batch);

  // One of `addresses` and `keys` is empty.
  struct Erasure {
    size_t size() const { return addresses.size() + keys.size(); }

    PackedRows addresses;
    std::vector<absl::string_view> keys;
  };
  struct Erased {
    uint64_t locations = 0;
    uint32_t missing_rows = 0;  // Those that named no location.
  };
  absl::Status CheckErase(const Erasure& erasure) const;
  // An address names every location that is exactly there, with a key or without.
  Erased Erase(const Erasure& erasure);

  // Adds a location of an export, unless it has no writes. Errors call it `location`.
  absl::Status Import(uint64_t location, const ImportedLocation& imported);

  // As BinaryMemory::BeginSave.
  std::function<void()> BeginSave(StateWriter& out) { return table_.BeginSave(out); }
  // Fills an empty memory.
  void Load(StateReader& in) { table_.Load(in); }

  // The sum of their counters, for each data bit.
  std::vector<int64_t> Counters(std::span<const uint32_t> locations) const;
  // A packed row, with a one where that sum is not negative.
  std::vector<uint8_t> Data(std::span<const uint32_t> locations) const;
  // Whether that is one datum that several of them hold, or their data are noisy copies too.
  bool HoldLikeData(std::span<const uint32_t> locations) const;

  size_t Bytes() const { return sizeof(GrowingMemory) + table_.Bytes(); }
  const BinaryConfig& config() const { return config_; }
  const GrownLocations& table() const { return table_; }
  const NeighbourSearch& neighbours() const { return neighbours_; }
  ThreadPool& pool() const { return pool_; }

 private:
  // The location that a row with this key, or with none, goes to.
  std::optional<uint32_t> Find(PackedRow address, absl::string_view key) const;
  // The winner of a read at exactly `address`.
  std::optional<uint32_t> FirstAt(PackedRow address) const;

  const BinaryConfig config_;
  ThreadPool& pool_;
  GrownLocations table_;
  NeighbourSearch neighbours_;
};

}  // namespace sdm
