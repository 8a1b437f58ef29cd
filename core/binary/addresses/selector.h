#pragma once

#include <span>
#include <vector>

#include "absl/status/status.h"
#include "core/base/combiner.h"
#include "core/base/thread_pool.h"
#include "core/binary/addresses/address_space.h"
#include "core/binary/types/config.h"

namespace sdm {

// The locations that one cue selects, in rising order.
using Selection = std::vector<uint32_t>;

// Selects locations by radius or by nearness, sharding each scan over the pool. Thread-safe.
class Selector {
 public:
  // `addresses` holds `locations` of the memory's. The arguments must outlive the selector.
  Selector(const BinaryConfig& config, const AddressSpace& addresses, uint32_t locations,
           ThreadPool& pool);

  // Refuses a mask that leaves too few bits known to tell locations apart.
  absl::Status CheckMask(PackedRow known) const;

  // Whether cues cost less together than one by one.
  bool FavoursBatches() const { return config_.addresses != AddressKind::kGenerated; }

  std::vector<Selection> Select(std::span<const Cue> cues) const;
  Selection Select(const Cue& cue) const;

 private:
  struct Search {
    std::unique_ptr<Probe> probe;
    int radius;
    std::vector<Hit> hits;
  };
  using Searches = std::vector<Search*>;

  std::vector<Selection> SelectTogether(std::span<const Cue> cues) const;
  int FirstRadius(uint32_t known_bits) const;
  // Fills in the searches' hits, in one pass over the addresses.
  void Scan(const Searches& searches) const;
  void ScanShard(const Searches& searches, size_t first, size_t last,
                 std::span<std::vector<Hit>> hits) const;

  const BinaryConfig& config_;
  const AddressSpace& addresses_;
  ThreadPool& pool_;
  const uint32_t locations_;
  const size_t blocks_;
  // Of uniform addresses, the share that a first scan should find.
  const double wanted_share_;
  const int whole_cue_radius_;
  // Lets concurrent small calls share a pass over a table that is too large for the caches.
  mutable Combiner<Searches> shared_pass_;
};

}  // namespace sdm
