#pragma once

#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "core/base/thread_pool.h"
#include "core/binary/addresses/address_space.h"
#include "core/binary/addresses/shared_pass.h"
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

  // Refuses a mask that leaves too few bits known to tell locations apart. Otherwise gives about
  // how many a cue with that mask selects, or 0 if the settings do not tell.
  absl::StatusOr<double> CheckMask(PackedRow known) const;

  // The same for a whole cue.
  double expected_selected() const { return expected_selected_; }

  // Whether cues cost less together than one by one.
  bool FavoursBatches() const { return config_.addresses != AddressKind::kGenerated; }

  std::vector<Selection> Select(std::span<const Cue> cues) const;
  Selection Select(const Cue& cue) const;

 private:
  struct Lookup {
    Cue cue;
    Search search;
  };
  using Lookups = std::vector<Lookup*>;

  std::vector<Selection> SelectTogether(std::span<const Cue> cues) const;
  int FirstRadius(uint32_t known_bits) const;
  // Fills in the hits, in one pass over the addresses.
  void Scan(const Lookups& lookups) const;
  // Both scan the blocks [first, last): cue by cue, or all cues at once.
  void ScanByProbes(std::span<const std::unique_ptr<Probe>> probes, size_t first, size_t last,
                    std::span<Search> searches) const;
  void ScanAsBatch(std::span<const Cue> cues, size_t first, size_t last,
                   std::span<Search> searches) const;
  // Drops the hits that cannot be selected, and narrows the search to match.
  void Tighten(Search& search) const;

  const BinaryConfig& config_;
  const AddressSpace& addresses_;
  ThreadPool& pool_;
  const uint32_t locations_;
  const size_t blocks_;
  // Of uniform addresses, the share that a first scan should find.
  const double wanted_share_;
  const double expected_selected_;
  const int whole_cue_radius_;
  mutable SharedPass<Lookup> shared_pass_;
};

}  // namespace sdm
