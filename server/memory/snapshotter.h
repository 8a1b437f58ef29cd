#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "server/memory/hosted_memory.h"

namespace sdm::server {

// One thread that takes snapshots, so that a restart has little to replay: of a memory whose log
// has grown long or slow, that has erased something, or that has gone idle, and of the slowest
// while all the logs together are too slow.
class Snapshotter {
 public:
  using Memories = std::vector<std::weak_ptr<HostedMemory>>;

  struct Limits {
    size_t log_bytes;
    // For a memory of no size. All together may take four times as long. Each gigabyte adds four
    // times as much to either.
    absl::Duration replay_time = absl::Seconds(1);
  };

  // `list` is called from the thread.
  Snapshotter(std::function<Memories()> list, const Limits& limits);
  // Gives the snapshot in progress a few seconds.
  ~Snapshotter() { Stop(); }

  // Has the thread look now, and not at its next round, if `memory` is due. Thread-safe.
  void Notice(const HostedMemory& memory);

  // Ends the thread, and uses the same few seconds to save what has changed. The logs keep the
  // rest. Erased data leaves the disk however long that takes.
  void Finish();

 private:
  struct Candidate {
    std::weak_ptr<HostedMemory> memory;
    Vitals vitals;
  };
  struct Backoff {
    absl::Duration pause;
    absl::Time until;
  };

  absl::Duration AllowedReplay(double memories, size_t ram_bytes) const;
  bool IsDue(const Vitals& vitals) const;
  // The most urgent come first.
  std::vector<Candidate> Rank() const;
  void Run(const std::stop_token& stop);
  // False if it has left some for the next round.
  bool SaveDue(const std::stop_token& stop);
  void Save(const Candidate& candidate);
  void Stop();

  const std::function<Memories()> list_;
  const Limits limits_;
  absl::flat_hash_map<std::string, Backoff> failures_;  // By memory id. The thread's own.
  std::atomic<int64_t> give_up_at_ = INT64_MAX;         // In nanoseconds since 1970.
  std::mutex mutex_;
  std::condition_variable_any wake_;
  bool noticed_ = true;  // Guarded by mutex_.
  std::jthread thread_;
};

// As HostedMemory::Snapshot, and logs how it went.
absl::Status SnapshotAndLog(HostedMemory& memory, const IsCancelled& cancelled = NeverCancelled);

}  // namespace sdm::server
