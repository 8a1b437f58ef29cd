#pragma once

#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "server/memory/hosted_memory.h"

namespace sdm::server {

// One thread that takes each memory's snapshot when its log has grown too long or too slow to
// replay, or something has been erased. Destruction waits for the snapshot in progress.
class Snapshotter {
 public:
  using Memories = std::vector<std::weak_ptr<HostedMemory>>;

  struct Limits {
    size_t log_bytes;
    // For a memory of no size. Each gigabyte adds four times as much.
    absl::Duration replay_time = absl::Seconds(1);
  };

  // `list` is called from the thread.
  Snapshotter(std::function<Memories()> list, const Limits& limits);

  // Has the thread look now, and not at its next round, if `memory` is due. Thread-safe.
  void Notice(const HostedMemory& memory);

 private:
  bool IsDue(const Vitals& vitals) const;
  void Run(const std::stop_token& stop);

  const std::function<Memories()> list_;
  const Limits limits_;
  std::mutex mutex_;
  std::condition_variable_any wake_;
  bool noticed_ = true;  // Guarded by mutex_.
  std::jthread thread_;
};

// As HostedMemory::Snapshot, and logs how it went.
absl::Status SnapshotAndLog(HostedMemory& memory);

}  // namespace sdm::server
