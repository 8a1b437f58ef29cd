#pragma once

#include "core/binary/inspection.h"
#include "core/binary/recall.h"
#include "sdm/v1/binary_service.pb.h"

namespace sdm::server {

struct LocationSummary {
  uint32_t locations = 0;
  uint64_t keyed_locations = 0;
  WriteTotals totals;
  Usage usage;
};

// The locations of a binary memory, in one state. It is all that the routes can see of them, so
// they are the same for a memory in this process (BinaryModel) and for one that is split over the
// shards of a cluster (ShardedLocations).
class LocationSet {
 public:
  virtual ~LocationSet() = default;

  // Adds the answers for `cues` to `response`, unless it is cancelled.
  virtual absl::Status Read(PackedRows cues, const RecallOptions& options,
                            const IsCancelled& cancelled, v1::ReadResponse& response) const = 0;
  virtual absl::StatusOr<LocationSummary> Summarize() const = 0;
  // The request must have its `min_writes`.
  virtual absl::StatusOr<v1::ListInformativeLocationsResponse> ListInformative(
      const v1::ListInformativeLocationsRequest& request) const = 0;
  // As many locations from `first` on as suit a reply, without the header.
  virtual absl::StatusOr<v1::ExportBinaryMemoryResponse> Export(uint32_t first,
                                                                uint32_t counter_bytes) const = 0;
};

inline uint32_t InformativeCount(const v1::ListInformativeLocationsRequest& request) {
  return request.count() == 0 ? 10 : request.count();
}

}  // namespace sdm::server
