#include "core/binary/binary_memory.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "absl/memory/memory.h"
#include "absl/strings/str_format.h"
#include "common/status_macros.h"
#include "core/binary/addresses/generated_addresses.h"
#include "core/binary/addresses/seeding.h"
#include "core/binary/addresses/stored_addresses.h"
#include "core/binary/counters/location_saver.h"
#include "core/binary/counters/votes.h"
#include "core/binary/evolution.h"

namespace sdm {
namespace {

// The part of `selection` that lies in [first, last).
std::span<const uint32_t> Within(const Selection& selection, uint64_t first, uint64_t last) {
  return {std::lower_bound(selection.begin(), selection.end(), first),
          std::lower_bound(selection.begin(), selection.end(), last)};
}

// Calls task(first, last) for shards that together cover the locations, and split no pair.
void ForEachShard(ThreadPool& pool, const CounterStore& store, const WritePlan& plan,
                  absl::FunctionRef<void(uint64_t, uint64_t)> task) {
  constexpr size_t kMinShardBytes = 512 << 10;
  size_t bytes = 0;
  for (const Selection& selection : plan.selections) bytes += selection.size() * store.row_length();
  const size_t shards = std::clamp<size_t>(bytes / kMinShardBytes, 1, 2 * pool.threads());
  const uint64_t pairs = (uint64_t{store.locations()} + 1) / 2;
  pool.ParallelFor(shards, [&](size_t shard) {
    task(pairs * shard / shards * 2, pairs * (shard + 1) / shards * 2);
  });
}

// A bound on the writes that the plan brings to any one location. Counting them in a table that
// fits the cache, whose entries many locations share, is far cheaper than an exact count.
uint64_t MostWrites(const WritePlan& plan) {
  size_t selected = 0;
  for (const Selection& selection : plan.selections) selected += selection.size();
  std::vector<uint64_t> writes(std::bit_ceil(selected / 32));
  for (size_t row = 0; row < plan.selections.size(); ++row) {
    const uint32_t weight = plan.batch.weight(row);
    for (const uint32_t location : plan.selections[row])
      writes[location & (writes.size() - 1)] += weight;
  }
  return std::ranges::max(writes);
}

void PassOverAddresses(StateReader& in, size_t bits, size_t locations) {
  std::vector<char> block(StoredAddresses::SavedBytes(bits, kBlockLocations));
  for (size_t left = BlocksFor(locations); left > 0 && in.ok(); --left) in.GetArray<char>(block);
}

}  // namespace

BinaryMemory::BinaryMemory(const BinaryConfig& config, LocationRange range, ThreadPool& pool)
    : config_(config),
      range_(range),
      max_write_rows_(config.MaxWriteRows()),
      pool_(pool),
      totals_{.ones = std::vector<uint64_t>(config.data_bits)} {}

BinaryMemory::~BinaryMemory() = default;

size_t BinaryMemory::BaseBytes(const BinaryConfig& config) {
  return sizeof(BinaryMemory) + config.data_bits * sizeof(uint64_t) +
         CounterStore::BaseBytes(config) +
         (config.addresses == AddressKind::kGenerated ? GeneratedAddresses::Bytes(config)
                                                      : StoredAddresses::Bytes(config)) +
         (config.evolve ? Evolution::Bytes(config) : 0);
}

absl::StatusOr<std::unique_ptr<BinaryMemory>> BinaryMemory::Allocate(const BinaryConfig& config,
                                                                     LocationRange range,
                                                                     ThreadPool& pool) {
  auto memory = absl::WrapUnique(new BinaryMemory(config, range, pool));
  const BinaryConfig held = config.Narrowed(range);
  SDM_ASSIGN_OR_RETURN(memory->counters_, CounterStore::Allocate(held, range.first));
  memory->sample_.emplace(config, range, *memory->counters_);
  if (config.addresses == AddressKind::kGenerated) {
    memory->addresses_ = std::make_unique<GeneratedAddresses>(held, range.first);
  } else {
    SDM_ASSIGN_OR_RETURN(auto stored, StoredAddresses::Allocate(held));
    if (config.addresses == AddressKind::kIndependent) stored->Randomize(config.seed, range.first);
    memory->stored_addresses_ = stored.get();
    memory->addresses_ = std::move(stored);
  }
  memory->selector_.emplace(memory->config_, *memory->addresses_, range.count, pool);
  if (config.evolve) memory->evolution_ = std::make_unique<Evolution>(memory->config_);
  return memory;
}

absl::StatusOr<std::unique_ptr<BinaryMemory>> BinaryMemory::Create(const BinaryConfig& config,
                                                                   ThreadPool& pool,
                                                                   PackedRows patterns) {
  if (config.grows())
    return absl::InvalidArgumentError("these are the settings of a GrowingMemory");
  const bool seeded = config.addresses == AddressKind::kSeeded;
  if (seeded == patterns.empty() || (seeded && patterns.width() != config.address_bits)) {
    return absl::InvalidArgumentError(
        "seeded addresses, and no others, take patterns of their width");
  }
  SDM_ASSIGN_OR_RETURN(auto memory, Allocate(config, config.AllLocations(), pool));
  if (seeded) SeedAddresses(config, patterns, memory->range_, pool, *memory->stored_addresses_);
  return memory;
}

absl::StatusOr<std::unique_ptr<BinaryMemory>> BinaryMemory::BeginImport(const BinaryConfig& config,
                                                                        WriteTotals totals,
                                                                        ThreadPool& pool) {
  if (totals.ones.size() != config.data_bits || totals.rows > kMaxWrites ||
      std::ranges::max(totals.ones) > totals.rows) {
    return absl::InvalidArgumentError(
        "the totals need a count of ones for each data bit, and none may exceed their writes");
  }
  SDM_ASSIGN_OR_RETURN(auto memory, Allocate(config, config.AllLocations(), pool));
  memory->totals_ = std::move(totals);
  return memory;
}

absl::Status BinaryMemory::Import(uint32_t location, const ImportedLocation& imported) {
  SDM_RETURN_IF_ERROR(imported.Check(location));
  if (!imported.key.empty()) return NeedsGrowingMemoryError("a key");
  if (imported.writes > 0 && totals_.rows == 0) {
    return absl::InvalidArgumentError(
        absl::StrFormat("location %d has writes, but the totals have none", location));
  }
  if (config_.HasUniformAddresses()) {
    std::vector<uint8_t> own(imported.address.size());
    addresses_->GetAddress(location, own);
    if (!std::ranges::equal(own, imported.address)) {
      return absl::InvalidArgumentError(absl::StrFormat(
          "the address of location %d is not the one that the seed gives; to import addresses of "
          "your own, set addresses to ADDRESS_KIND_SEEDED in the settings",
          location));
    }
  } else {
    stored_addresses_->SetAddress(location, imported.address);
  }
  if (imported.writes > 0) counters_->Set(location, imported.writes, imported.counters);
  return absl::OkStatus();
}

absl::Status BinaryMemory::Write(PackedRows addresses, PackedRows data) {
  SDM_ASSIGN_OR_RETURN(const WritePlan plan, PlanWrite({addresses, data}, 0));
  Apply(plan);
  return absl::OkStatus();
}

absl::StatusOr<WritePlan> BinaryMemory::PlanWrite(const WriteBatch& batch, uint64_t writes_ahead) {
  if (!batch.keys.empty()) return NeedsGrowingMemoryError("a key");
  WritePlan plan{.batch = batch};
  SDM_ASSIGN_OR_RETURN(plan.writes,
                       batch.Check(config_, max_write_rows_, totals_.rows + writes_ahead));
  if (plan.writes > batch.size() && (config_.evolve || config_.writes == WriteMode::kCorrect)) {
    return absl::InvalidArgumentError(
        "weights have no meaning where each write depends on the last, as evolving and correcting "
        "ones do; write the rows again instead");
  }
  const ThreadPool::Busy busy(pool_);
  if (!config_.evolve) {
    std::vector<Cue> cues(batch.size());
    for (size_t row = 0; row < cues.size(); ++row) cues[row].bits = batch.addresses[row];
    plan.selections = selector_->Select(cues);
    for (const Selection& selection : plan.selections) PreserveForSave(selection);
    plan.preserved_for = saver_;
  }
  plan.growth_bytes = GrowthBound(plan, writes_ahead);
  return plan;
}

size_t BinaryMemory::GrowthBound(const WritePlan& plan, uint64_t writes_ahead) const {
  if (!counters_->MayWiden(writes_ahead + plan.writes)) return 0;
  std::atomic<size_t> bytes = 0;
  if (config_.evolve) {
    for (uint32_t location = 0; location < config_.locations; ++location) {
      bytes += counters_->GrowthBound(location, writes_ahead + plan.writes);
    }
    return bytes;
  }
  if (plan.selections.size() == 1) {
    for (const uint32_t location : plan.selections[0]) {
      bytes += counters_->GrowthBound(location, writes_ahead + plan.writes);
    }
    return bytes;
  }
  if (!counters_->MayWiden(writes_ahead + MostWrites(plan))) return 0;
  ForEachShard(pool_, *counters_, plan, [&](uint64_t first, uint64_t last) {
    // They stop at the most that they hold, which calls for the widest counters anyway.
    std::vector<uint32_t> hits(last - first);
    for (size_t row = 0; row < plan.selections.size(); ++row) {
      const uint32_t weight = plan.batch.weight(row);
      for (const uint32_t location : Within(plan.selections[row], first, last)) {
        uint32_t& hit = hits[location - first];
        hit += std::min(weight, UINT32_MAX - hit);
      }
    }
    size_t shard_bytes = 0;
    for (const Selection& selection : plan.selections) {
      for (const uint32_t location : Within(selection, first, last)) {
        const uint32_t more = std::exchange(hits[location - first], 0);
        if (more > 0 && counters_->MayWiden(writes_ahead + more))
          shard_bytes += counters_->GrowthBound(location, writes_ahead + more);
      }
    }
    bytes += shard_bytes;
  });
  return bytes;
}

void BinaryMemory::PreserveForSave(std::span<const uint32_t> locations) {
  if (saver_ != nullptr && !saver_->Preserve(locations)) saver_ = nullptr;
}

void BinaryMemory::Apply(const WritePlan& plan) {
  if (config_.evolve) return AddRowsAndEvolve(plan);
  const uint64_t unstored_before = totals_.unstored_rows;
  for (size_t row = 0; row < plan.batch.size(); ++row) {
    // A save may have begun since the plan was made.
    if (plan.preserved_for != saver_) PreserveForSave(plan.selections[row]);
    Count(plan.batch.data[row], plan.batch.weight(row), plan.selections[row]);
  }
  if (plan.unstored_rows) totals_.unstored_rows = unstored_before + *plan.unstored_rows;
  ChangeCounters(plan.selections,
                 [&] { config_.writes == WriteMode::kAdd ? AddRows(plan) : CorrectRows(plan); });
}

void BinaryMemory::Count(PackedRow data, uint32_t weight, const Selection& selection) {
  totals_.rows += weight;
  totals_.unstored_rows += selection.empty() ? 1 : 0;
  totals_.selections += selection.size() * weight;
  for (size_t bit = 0; bit < config_.data_bits; ++bit) {
    totals_.ones[bit] += static_cast<uint64_t>(GetBit(data, bit)) * weight;
  }
}

void BinaryMemory::ChangeCounters(std::span<const Selection> selections,
                                  absl::FunctionRef<void()> change) {
  std::vector<uint32_t> sampled;
  for (const Selection& selection : selections) sample_->AppendSampled(selection, sampled);
  std::ranges::sort(sampled);
  sampled.erase(std::unique(sampled.begin(), sampled.end()), sampled.end());
  sample_->Leave(sampled);
  change();
  sample_->Enter(sampled);
}

void BinaryMemory::AddRows(const WritePlan& plan) {
  std::vector<Increment> increments;
  increments.reserve(plan.batch.size());
  for (size_t row = 0; row < plan.batch.size(); ++row) {
    increments.emplace_back(plan.batch.data[row], config_.data_bits, plan.batch.weight(row));
  }
  ForEachShard(pool_, *counters_, plan, [&](uint64_t first, uint64_t last) {
    for (size_t row = 0; row < increments.size(); ++row) {
      counters_->Add(Within(plan.selections[row], first, last), increments[row]);
    }
  });
}

void BinaryMemory::CorrectRows(const WritePlan& plan) {
  for (size_t row = 0; row < plan.batch.size(); ++row) {
    const Selection& selection = plan.selections[row];
    const std::vector<double> sums =
        Voters(*counters_, selection).Sums({ReadRule::kSum}, totals_, pool_);
    Increment increment(plan.batch.data[row], config_.data_bits);
    increment.packed.clear();
    for (size_t bit = 0; bit < sums.size(); ++bit) {
      const bool is_safe = increment.steps[bit] * sums[bit] > static_cast<double>(selection.size());
      if (is_safe) increment.steps[bit] = 0;
    }
    counters_->Add(selection, increment);
  }
}

void BinaryMemory::AddRowsAndEvolve(const WritePlan& plan) {
  for (size_t row = 0; row < plan.batch.size(); ++row) {
    const Selection selection = selector_->Select(Cue{.bits = plan.batch.addresses[row]});
    PreserveForSave(selection);
    Count(plan.batch.data[row], 1, selection);
    ChangeCounters({&selection, 1}, [&] {
      counters_->Add(selection, Increment(plan.batch.data[row], config_.data_bits));
    });
    for (const Evolution::Offspring& child : evolution_->AfterWrite(
             {plan.batch.addresses[row], plan.batch.data[row], selection}, *counters_, totals_)) {
      const Selection victim = {child.location};
      PreserveForSave(victim);
      ChangeCounters({&victim, 1}, [&] { counters_->Clear(child.location); });
      stored_addresses_->SetAddress(child.location, child.address);
    }
  }
}

std::function<void()> BinaryMemory::BeginSave(StateWriter& out) {
  totals_.Save(out);
  if (config_.evolve) {
    stored_addresses_->Save(out);
    evolution_->Save(out);
  }
  saver_ = std::make_shared<LocationSaver>(
      counters_->locations(), counters_->row_length(),
      std::bind_front(&CounterStore::SaveLocation, counters_.get()), out);
  return [this, &out, saver = saver_] {
    saver->Finish();
    CounterStore::SaveEnd(out);
    // Fixed patterns can wait until now. Uniform addresses follow from the seed.
    if (config_.addresses == AddressKind::kSeeded && !config_.evolve) stored_addresses_->Save(out);
  };
}

absl::StatusOr<std::unique_ptr<BinaryMemory>> BinaryMemory::Load(StateReader& in,
                                                                 const BinaryConfig& config,
                                                                 LocationRange saved,
                                                                 LocationRange range,
                                                                 ThreadPool& pool) {
  if (!in.Allow(BaseBytes(config.Narrowed(range)))) return in.status();
  SDM_ASSIGN_OR_RETURN(auto memory, Allocate(config, range, pool));
  memory->totals_ = WriteTotals::Load(in, config.data_bits);
  // The parts' selections add up to the memory's, so the first takes those of the past.
  if (range.first != saved.first) memory->totals_.selections = 0;
  if (config.evolve) {
    memory->stored_addresses_->Load(in);
    memory->evolution_->Load(in);
  }
  memory->counters_->Load(in, saved);
  if (config.addresses == AddressKind::kSeeded && !config.evolve) {
    PassOverAddresses(in, config.address_bits, range.first - saved.first);
    memory->stored_addresses_->Load(in);
    PassOverAddresses(in, config.address_bits, saved.end() - range.end());
  }
  SDM_RETURN_IF_ERROR(in.status());
  memory->sample_->EnterAll();
  return memory;
}

}  // namespace sdm
