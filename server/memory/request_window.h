#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "core/base/state_io.h"
#include "server/storage/checksum.h"

namespace sdm::server {

// How a change is known again when it is repeated.
struct RequestKey {
  absl::string_view id;  // May be empty.
  uint64_t digest;       // Of the request's content.
};

// The outcomes of the latest changes that had a request id. Replaying a log rebuilds it, and
// snapshots save it. Not thread-safe.
class RequestWindow {
 public:
  static constexpr size_t kCapacity = 250'000;
  static constexpr size_t kMaxIdBytes = 128;
  // Without the outcome, and with the hash table at its emptiest.
  static constexpr size_t kEntryBytes = 128;

  // The first outcome of a repeated request, or nothing for a new one. Refuses an id that is too
  // long or that was used for other content.
  absl::StatusOr<std::optional<std::string>> Find(const RequestKey& key) const;
  void Add(const RequestKey& key, std::string outcome);

  size_t Bytes() const { return entries_.size() * kEntryBytes + outcome_bytes_; }
  void Save(StateWriter& out) const;
  // Passes each outcome through `upgrade`.
  void Load(StateReader& in, absl::FunctionRef<std::string(std::string)> upgrade = std::identity());

 private:
  struct Entry {
    Fingerprint id;
    uint64_t digest;
    std::string outcome;
  };

  void Push(Entry entry);

  std::deque<Entry> entries_;  // Oldest first. A deque's elements stay where they are.
  absl::flat_hash_map<Fingerprint, const Entry*> by_id_;
  size_t outcome_bytes_ = 0;
};

}  // namespace sdm::server
