#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <vector>

#include "server/memory/hosted_memory.h"
#include "server/process/periodic_thread.h"

namespace sdm::server {

// Takes snapshots, so that a restart has little to replay: of a memory whose log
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

  Snapshotter(std::function<Memories()> list, const Limits& limits, WallClock& clock)
      : list_(std::move(list)), limits_(limits), clock_(clock) {}

  // Starts a thread that calls SaveDue every second.
  void Start();
  // One round. It leaves to the next what it cannot begin within a second.
  void SaveDue();
  // Has the thread look now, and not at its next round, if `memory` is due. Thread-safe.
  void Notice(const HostedMemory& memory);

  // Ends the thread, and takes a few seconds to save what has changed. The logs keep the
  // rest. Erased data leaves the disk however long that takes.
  void Finish();

 private:
  struct Candidate {
    std::weak_ptr<HostedMemory> memory;
    Vitals vitals;
  };

  absl::Duration AllowedReplay(double memories, size_t ram_bytes) const;
  bool IsDue(const Vitals& vitals) const;
  // The most urgent come first.
  std::vector<Candidate> Rank() const;
  void Save(const Candidate& candidate, absl::Duration longest_backoff);

  const std::function<Memories()> list_;
  const Limits limits_;
  WallClock& clock_;
  std::atomic<int64_t> give_up_at_ = INT64_MAX;  // In nanoseconds since 1970. Set by Finish.
  PeriodicThread thread_;
};

// Takes a snapshot and logs how it went, unless one is running or failed a short while ago. That
// while doubles with each failure, from ten seconds up to `longest_backoff`.
void TrySnapshot(HostedMemory& memory, absl::Duration longest_backoff,
                 const IsCancelled& cancelled = NeverCancelled);

}  // namespace sdm::server
