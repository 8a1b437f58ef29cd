#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "core/base/state_io.h"
#include "core/base/thread_pool.h"
#include "core/binary/addresses/selector.h"
#include "core/binary/counters/background.h"
#include "core/binary/counters/counter_store.h"
#include "core/binary/counters/write_totals.h"
#include "core/binary/types/config.h"
#include "core/binary/types/write_batch.h"

namespace sdm {

class Evolution;
class LocationSaver;
class StoredAddresses;

// A batch that has passed its checks, with the work done that needs no exclusive access. It refers
// to the caller's rows.
struct WritePlan {
  WriteBatch batch;
  uint64_t writes = 0;                           // The sum of its weights.
  std::vector<Selection> selections;             // Empty if the addresses evolve.
  size_t growth_bytes = 0;                       // The most that the batch can add to Bytes().
  std::shared_ptr<LocationSaver> preserved_for;  // The save that has the selected rows already.
  // For a part, which cannot tell by itself: the rows that select no location of any part.
  std::optional<uint32_t> unstored_rows;
};

// Kanerva's memory, with a fixed set of locations. Read it with Recall (recall.h), and look inside
// it with inspection.h. It may be one part of a split memory (parts.h): its selections, addresses
// and counters then cover range() alone, and count their locations from 0.
//
// Const methods may run side by side. PlanWrite and BeginSave may run beside them, one at a time.
// Apply and Write need the memory to themselves.
class BinaryMemory {
 public:
  // `patterns` are for seeded addresses. `pool` must outlive the memory.
  static absl::StatusOr<std::unique_ptr<BinaryMemory>> Create(const BinaryConfig& config,
                                                              ThreadPool& pool,
                                                              PackedRows patterns = {});
  // Loads the locations in `range` from a save of those in `saved`. The caller keeps the config.
  static absl::StatusOr<std::unique_ptr<BinaryMemory>> Load(StateReader& in,
                                                            const BinaryConfig& config,
                                                            LocationRange saved,
                                                            LocationRange range, ThreadPool& pool);
  // A memory that Import fills in, location by location, before EndImport and any other use.
  static absl::StatusOr<std::unique_ptr<BinaryMemory>> BeginImport(const BinaryConfig& config,
                                                                   WriteTotals totals,
                                                                   ThreadPool& pool);
  absl::Status Import(uint32_t location, const ImportedLocation& imported);
  void EndImport() { sample_->EnterAll(); }
  // The RAM that such a memory takes with every location in use and no counter widened.
  static size_t BaseBytes(const BinaryConfig& config);
  ~BinaryMemory();

  // Stores each row of `data` at its row of `addresses`, or changes nothing.
  absl::Status Write(PackedRows addresses, PackedRows data);

  // Write in two steps, of which the second cannot fail. Plans are applied in the order made, and
  // `writes_ahead` counts the writes of those not yet applied.
  absl::StatusOr<WritePlan> PlanWrite(const WriteBatch& batch, uint64_t writes_ahead);
  void Apply(const WritePlan& plan);

  // Starts to save the present state and returns the rest of that work, which must run once and
  // may run beside any other method. One save at a time.
  std::function<void()> BeginSave(StateWriter& out);

  size_t Bytes() const { return BaseBytes(config_.Narrowed(range_)) + counters_->wide_bytes(); }
  const BinaryConfig& config() const { return config_; }
  LocationRange range() const { return range_; }
  uint32_t max_write_rows() const { return max_write_rows_; }
  const WriteTotals& totals() const { return totals_; }
  const AddressSpace& addresses() const { return *addresses_; }
  const Selector& selector() const { return *selector_; }
  const CounterStore& counters() const { return *counters_; }
  const Background& background() const { return sample_->background(); }
  ThreadPool& pool() const { return pool_; }

 private:
  BinaryMemory(const BinaryConfig& config, LocationRange range, ThreadPool& pool);

  // A memory whose stored addresses, if they are to be seeded or loaded, are still zeros.
  static absl::StatusOr<std::unique_ptr<BinaryMemory>> Allocate(const BinaryConfig& config,
                                                                LocationRange range,
                                                                ThreadPool& pool);
  size_t GrowthBound(const WritePlan& plan, uint64_t writes_ahead) const;
  void PreserveForSave(std::span<const uint32_t> locations);
  void Count(PackedRow data, uint32_t weight, const Selection& selection);
  // Runs `change`, which alters no location outside `selections`, and keeps the background true.
  void ChangeCounters(std::span<const Selection> selections, absl::FunctionRef<void()> change);
  void AddRows(const WritePlan& plan);
  void CorrectRows(const WritePlan& plan);
  void AddRowsAndEvolve(const WritePlan& plan);

  const BinaryConfig config_;
  const LocationRange range_;
  const uint32_t max_write_rows_;
  ThreadPool& pool_;
  std::unique_ptr<AddressSpace> addresses_;
  StoredAddresses* stored_addresses_ = nullptr;  // addresses_, unless they are generated.
  std::optional<Selector> selector_;
  std::unique_ptr<CounterStore> counters_;
  std::optional<BackgroundSample> sample_;
  WriteTotals totals_;
  std::unique_ptr<Evolution> evolution_;
  std::shared_ptr<LocationSaver> saver_;  // Of the save in progress, if any.
};

}  // namespace sdm
