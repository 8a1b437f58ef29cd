#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <string>

#include "absl/container/btree_map.h"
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

// The outcomes of the latest changes that had a request id. The changes of a load, whose ids
// common/load_id.h describes, are kept longer, and leave enough behind to refuse a load that is
// resumed too late. Replaying a log rebuilds it, and snapshots save it. Not thread-safe.
class RequestWindow {
 public:
  static constexpr size_t kCapacity = 250'000;
  // Changes of loads stay for this many more of their own sort, whatever else is written.
  static constexpr size_t kLoadCapacity = 100'000;
  static constexpr size_t kMaxIdBytes = 128;
  // Without the outcome, and with the hash table at its emptiest.
  static constexpr size_t kEntryBytes = 144;

  // The first outcome of a repeated request, or nothing for one that is not known. Refuses an id
  // that is too long or that was used for other content.
  absl::StatusOr<std::optional<std::string>> Find(const RequestKey& key) const;
  // For an id that is not known. Refuses it if it is a load's and may have been forgotten.
  absl::Status CheckIsNew(absl::string_view id) const;
  void Add(const RequestKey& key, std::string outcome);

  size_t Bytes() const;
  void Save(StateWriter& out) const;
  // Passes each outcome through `upgrade`.
  void Load(StateReader& in, absl::FunctionRef<std::string(std::string)> upgrade = std::identity());

 private:
  struct Entry {
    Fingerprint id;
    uint64_t digest;
    std::string outcome;
    // These are 0 unless it is part of a load.
    uint64_t chosen_load = 0;  // The hash of a load's id that a user chose.
    uint32_t birth = 0;        // Of a load's id that a client generated.
    uint32_t index = 0;
    // False for a generated load of one change, which is what most calls are.
    bool lasts = false;
  };

  Entry* Lookup(absl::string_view id) const;
  void Push(Entry entry, std::deque<Entry>& to);
  void Forget(const Entry& entry);

  // Oldest first. A deque's elements stay where they are.
  std::deque<Entry> recent_;
  std::deque<Entry> lasting_;  // Those that last, once they are no longer recent.
  absl::flat_hash_map<Fingerprint, Entry*> by_id_;
  size_t outcome_bytes_ = 0;

  // For each chosen load, how many of its first changes are forgotten.
  absl::btree_map<uint64_t, uint32_t> forgotten_counts_;
  // No change of a generated load that was born later is forgotten, whatever the clients' clocks.
  uint32_t forgotten_birth_ = 0;
};

}  // namespace sdm::server
