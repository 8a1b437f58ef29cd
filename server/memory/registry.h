#pragma once

#include <memory>
#include <string>
#include <vector>

#include "server/memory/hosted_memory.h"

namespace sdm::server {

// A memory that the catalogue lists.
struct Listing {
  Identity identity;
  absl::StatusOr<std::shared_ptr<HostedMemory>> memory;  // An error if it is set aside or gone.
};

// What a create does about a memory that has the name already.
enum class IfTaken { kRefuse, kReplace };

// The named memories of a server or a cluster. Thread-safe: creates, deletes and all else may race.
class Registry {
 public:
  // Makes the content of a new memory, reserving its RAM before it allocates.
  using Builder = absl::FunctionRef<absl::StatusOr<MemoryState>()>;

  virtual ~Registry() = default;

  virtual const Host& host() const = 0;
  // False from the start until it has tried to get each memory that it should hold.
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
