#include "server/memory/snapshotter.h"

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "server/process/logging.h"

namespace sdm::server {

absl::Status SnapshotAndLog(HostedMemory& memory) {
  const absl::Time start = absl::Now();
  absl::Status status = memory.Snapshot();
  const std::string subject = absl::StrCat("snapshot of ", Quoted(memory.identity().name));
  if (status.ok()) {
    const absl::Duration taken = absl::Trunc(absl::Now() - start, absl::Milliseconds(1));
    LogInfo(absl::StrCat(subject, " took ", absl::FormatDuration(taken)));
  } else if (!absl::IsNotFound(status) && !absl::IsAborted(status)) {
    LogError(absl::StrCat(subject, " failed: ", status.message()));
  }
  return status;
}

Snapshotter::Snapshotter(std::function<Memories()> list, const Limits& limits)
    : list_(std::move(list)),
      limits_(limits),
      thread_([this](const std::stop_token& stop) { Run(stop); }) {}

// A larger memory costs more to save, so it may run up a longer replay in between.
bool Snapshotter::IsDue(const Vitals& vitals) const {
  const double gigabytes = static_cast<double>(vitals.ram_bytes) / 1e9;
  // With a round every 10 s, the snapshot that drops erased data is due within 20.
  const bool holds_erased_data = vitals.erase_position > vitals.trimmed_position;
  const absl::Duration age = absl::AbsDuration(absl::Now() - vitals.snapshot_time);
  return (holds_erased_data && age > absl::Seconds(10)) || vitals.log_bytes > limits_.log_bytes ||
         vitals.replay_time > limits_.replay_time * (1 + 4 * gigabytes);
}

void Snapshotter::Notice(const HostedMemory& memory) {
  if (!IsDue(memory.vitals())) return;
  const std::lock_guard lock(mutex_);
  noticed_ = true;
  wake_.notify_one();
}

void Snapshotter::Run(const std::stop_token& stop) {
  constexpr absl::Duration kPauseAfterFailure = absl::Seconds(10);
  absl::flat_hash_map<std::string, absl::Time> failures;  // By memory id.
  while (!stop.stop_requested()) {
    {
      std::unique_lock lock(mutex_);
      wake_.wait_for(lock, stop, absl::ToChronoSeconds(kPauseAfterFailure),
                     [this] { return noticed_; });
      noticed_ = false;
    }
    absl::erase_if(failures, [&](const auto& failure) {
      return absl::Now() - failure.second >= kPauseAfterFailure;
    });
    for (const std::weak_ptr<HostedMemory>& listed : list_()) {
      const std::shared_ptr<HostedMemory> memory = listed.lock();
      if (memory == nullptr || stop.stop_requested()) continue;
      const std::string& id = memory->identity().id;
      if (!IsDue(memory->vitals()) || failures.contains(id)) continue;
      const absl::Status status = SnapshotAndLog(*memory);
      if (!status.ok() && !absl::IsAborted(status)) failures[id] = absl::Now();
    }
  }
}

}  // namespace sdm::server
