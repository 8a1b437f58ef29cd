#include "core/binary/parts.h"

#include <algorithm>

#include "common/status_macros.h"
#include "core/binary/addresses/seeding.h"
#include "core/binary/addresses/stored_addresses.h"

namespace sdm {

bool CanSplit(const BinaryConfig& config, uint32_t parts) {
  return parts > 1 && !config.grows() && config.locations / kBlockLocations >= parts &&
         config.nearest == 0 && config.writes == WriteMode::kAdd && !config.evolve;
}

LocationRange RangeOfPart(const BinaryConfig& config, uint32_t part, uint32_t parts) {
  const auto start = [&](size_t index) {
    const size_t block = BlocksFor(config.locations) * index / parts;
    return static_cast<uint32_t>(std::min<size_t>(block * kBlockLocations, config.locations));
  };
  return {start(part), start(part + 1) - start(part)};
}

bool SelectsAny(const BinaryMemory& part, PackedRow address) {
  const std::unique_ptr<Probe> probe = part.addresses().MakeProbe({.bits = address});
  Search search{.radius = static_cast<int>(part.config().radius)};
  for (size_t block = 0; block < BlocksFor(part.range().count) && search.hits.empty(); ++block) {
    probe->Scan(block, block + 1, search);
  }
  return !search.hits.empty() && search.hits[0].location < part.range().count;
}

absl::Status SaveNewMemory(const BinaryConfig& config, PackedRows patterns, ThreadPool& pool,
                           StateWriter& out) {
  WriteTotals{.ones = std::vector<uint64_t>(config.data_bits)}.Save(out);
  CounterStore::SaveEnd(out);
  if (config.addresses != AddressKind::kSeeded) return out.status();

  constexpr uint32_t kRunLocations = 16 * kBlockLocations;
  for (uint32_t first = 0; first < config.locations && out.status().ok(); first += kRunLocations) {
    const LocationRange run{first, std::min(kRunLocations, config.locations - first)};
    SDM_ASSIGN_OR_RETURN(const auto addresses, StoredAddresses::Allocate(config.Narrowed(run)));
    SeedAddresses(config, patterns, run, pool, *addresses);
    addresses->Save(out);
  }
  return out.status();
}

absl::Status JoinSaves(const BinaryConfig& config, std::span<StateReader* const> parts,
                       StateWriter& out) {
  WriteTotals totals;
  for (StateReader* in : parts) {
    const uint64_t earlier_selections = totals.selections;
    totals = WriteTotals::Load(*in, config.data_bits);
    totals.selections += earlier_selections;
  }
  totals.Save(out);
  for (StateReader* in : parts) {
    CounterStore::CopyRecords(*in, config.data_bits, out);
    SDM_RETURN_IF_ERROR(in->status());
  }
  CounterStore::SaveEnd(out);
  if (config.addresses != AddressKind::kSeeded) return out.status();

  std::vector<char> block(StoredAddresses::SavedBytes(config.address_bits, kBlockLocations));
  for (uint32_t part = 0; part < parts.size(); ++part) {
    const size_t blocks = BlocksFor(RangeOfPart(config, part, parts.size()).count);
    for (size_t copied = 0; copied < blocks && out.status().ok(); ++copied) {
      parts[part]->GetArray<char>(block);
      SDM_RETURN_IF_ERROR(parts[part]->status());
      out.PutArray<char>(block);
    }
  }
  return out.status();
}

}  // namespace sdm
