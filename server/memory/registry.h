#pragma once

#include <memory>
#include <string>
#include <vector>

#include "sdm/v1/memory.pb.h"
#include "server/memory/hosted_memory.h"
#include "server/storage/chunks.h"

namespace sdm::server {

class LocationSet;
using LocationReader = std::function<absl::Status(const LocationSet&)>;

// A memory that the catalogue lists.
struct Listing {
  Identity identity;
  absl::StatusOr<std::shared_ptr<HostedMemory>> memory;  // An error if it is not served here.
};

void Describe(const Listing& listing, v1::Memory& out);
// The same, with the fields that only ListMemories sets.
void DescribeInList(const Listing& listing, bool with_usage, v1::Memory& out);

// What a create does about a memory that has the name already.
enum class IfTaken { kRefuse, kReplace };

// The named memories of a server or a cluster. Thread-safe: creates, deletes and all else may race.
class Registry {
 public:
  // Makes the content of a new memory, reserving its RAM before it allocates.
  using Builder = absl::FunctionRef<absl::StatusOr<MemoryState>()>;

  virtual ~Registry() = default;

  virtual const Host& host() const = 0;
  // False until it has tried to get each memory that it should hold, and while etcd is away.
  virtual bool IsReady() const { return true; }

  // The memory has every change acknowledged so far. `id`, unless empty, must be its own.
  virtual absl::StatusOr<Listing> Find(absl::string_view name, absl::string_view id = "") const = 0;
  // At most `count` of those that this process holds, in order of name.
  virtual std::vector<Listing> List(absl::string_view after_name, size_t count) const = 0;

  // Checks all that Create would, and changes nothing.
  virtual absl::Status CheckCreate(absl::string_view name, size_t bytes) const = 0;
  // A repeat returns the first call's memory, without building. A memory that is replaced serves
  // until the new one does, and stays as it is if the call fails.
  virtual absl::StatusOr<Listing> Create(absl::string_view name, const RequestKey& key,
                                         IfTaken if_taken, Builder build) = 0;
  // Calls that have found the memory already go on as if nothing had happened.
  virtual absl::Status Rename(absl::string_view name, absl::string_view id,
                              absl::string_view new_name, const RequestKey& key) = 0;
  virtual absl::Status Delete(absl::string_view name, absl::string_view id,
                              absl::string_view request_id) = 0;

  // Makes `change` durable, applies it and returns its outcome; or, for a repeat, the first one.
  // It is dropped if `cancelled` before it is logged.
  virtual absl::StatusOr<std::string> Change(HostedMemory& memory, const RequestKey& key,
                                             absl::string_view change,
                                             const IsCancelled& cancelled) = 0;

  // The rest is about whole memories. The defaults suit a process that holds all of each; a
  // cluster's registry also asks the other servers.

  // Into how many parts a memory may be split.
  virtual uint32_t shards() const { return 1; }
  virtual absl::Status Describe(const Listing& listing, v1::Memory& out) const;
  virtual absl::StatusOr<std::vector<v1::Memory>> DescribePage(absl::string_view after_name,
                                                               size_t count, bool with_usage) const;
  // The result must not outlive the call that `cancelled` watches.
  virtual absl::StatusOr<Chunks> OpenSnapshot(std::shared_ptr<HostedMemory> memory,
                                              const IsCancelled& cancelled) const;
  // As Create, from a snapshot.
  virtual absl::StatusOr<Listing> Restore(absl::string_view name, const RequestKey& key,
                                          IfTaken if_taken,
                                          absl::FunctionRef<absl::StatusOr<Chunks>()> open);
  // Gives `read` all the locations of the split memory that `part` belongs to, and returns the
  // position in the log at which it saw them. `read` runs again if a shard fails under it.
  virtual absl::StatusOr<uint64_t> ReadAllParts(const HostedMemory& part,
                                                const IsCancelled& cancelled,
                                                const LocationReader& read) const;
};

inline RequestKey DeleteKey(absl::string_view name, absl::string_view id,
                            absl::string_view request_id) {
  return {request_id, Checksum({"delete", name, id})};
}

// The refusals that all registries share.
absl::Status CheckName(absl::string_view name);
absl::Status CheckId(const Identity& identity, absl::string_view id);
absl::Status CheckCount(size_t memories, size_t max_memories);

// UNAVAILABLE, for a call whose memory was replaced under it. The call can start again at once.
absl::Status ReplacedError(absl::string_view name);
bool IsReplaced(const absl::Status& status);

}  // namespace sdm::server
