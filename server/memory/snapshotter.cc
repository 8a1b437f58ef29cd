#include "server/memory/snapshotter.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "server/process/logging.h"

namespace sdm::server {
namespace {

constexpr absl::Duration kRound = absl::Seconds(1);
constexpr absl::Duration kTimeToStop = absl::Seconds(4);
constexpr absl::Duration kFirstPause = absl::Seconds(10);
constexpr absl::Duration kLongestPause = absl::Minutes(5);

double Gigabytes(size_t bytes) { return static_cast<double>(bytes) / 1e9; }

bool HoldsErasedData(const Vitals& vitals) {
  return vitals.erase_position > vitals.trimmed_position;
}

// A large memory waits longer, so that a rare write does not keep the disk busy.
bool IsIdle(const Vitals& vitals) {
  return absl::Now() - vitals.change_time >
         std::max(absl::Seconds(5), absl::Minutes(10) * Gigabytes(vitals.ram_bytes));
}

// Whether the snapshot was only given up.
bool IsHarmless(const absl::Status& status) {
  return absl::IsNotFound(status) || absl::IsAborted(status) || absl::IsCancelled(status);
}

}  // namespace

absl::Status SnapshotAndLog(HostedMemory& memory, const IsCancelled& cancelled) {
  const absl::Time start = absl::Now();
  absl::Status status = memory.Snapshot(cancelled);
  const std::string subject = absl::StrCat("snapshot of ", Quoted(memory.identity().name));
  if (status.ok()) {
    const absl::Duration taken = absl::Trunc(absl::Now() - start, absl::Milliseconds(1));
    LogInfo(absl::StrCat(subject, " took ", absl::FormatDuration(taken)));
  } else if (!IsHarmless(status)) {
    LogError(absl::StrCat(subject, " failed: ", status.message()));
  }
  return status;
}

Snapshotter::Snapshotter(std::function<Memories()> list, const Limits& limits)
    : list_(std::move(list)),
      limits_(limits),
      thread_([this](const std::stop_token& stop) { Run(stop); }) {}

// What is larger costs more to save, so it may run up a longer replay in between.
absl::Duration Snapshotter::AllowedReplay(double memories, size_t ram_bytes) const {
  return limits_.replay_time * (memories + 4 * Gigabytes(ram_bytes));
}

bool Snapshotter::IsDue(const Vitals& vitals) const {
  const absl::Duration age = absl::AbsDuration(absl::Now() - vitals.snapshot_time);
  return (HoldsErasedData(vitals) && age > absl::Seconds(10)) ||
         vitals.log_bytes > limits_.log_bytes ||
         vitals.replay_time > AllowedReplay(1, vitals.ram_bytes);
}

void Snapshotter::Notice(const HostedMemory& memory) {
  if (const Vitals vitals = memory.vitals(); vitals.snapshot_failed || !IsDue(vitals)) return;
  const std::lock_guard lock(mutex_);
  noticed_ = true;
  wake_.notify_one();
}

std::vector<Snapshotter::Candidate> Snapshotter::Rank() const {
  std::vector<Candidate> changed;
  for (const std::weak_ptr<HostedMemory>& listed : list_()) {
    const std::shared_ptr<HostedMemory> memory = listed.lock();
    if (memory == nullptr) continue;
    const Vitals vitals = memory->vitals();
    if (vitals.log_bytes > 0 || HoldsErasedData(vitals)) changed.push_back({listed, vitals});
  }
  std::ranges::sort(changed, std::greater(), [this](const Candidate& candidate) {
    const Vitals& vitals = candidate.vitals;
    return std::tuple(HoldsErasedData(vitals), vitals.log_bytes > limits_.log_bytes,
                      vitals.replay_time / static_cast<double>(vitals.ram_bytes + (10 << 20)));
  });
  return changed;
}

void Snapshotter::Run(const std::stop_token& stop) {
  while (!stop.stop_requested()) {
    if (!SaveDue(stop)) continue;
    std::unique_lock lock(mutex_);
    wake_.wait_for(lock, stop, absl::ToChronoSeconds(kRound), [this] { return noticed_; });
    noticed_ = false;
  }
}

bool Snapshotter::SaveDue(const std::stop_token& stop) {
  const absl::Time start = absl::Now();
  absl::erase_if(failures_,
                 [&](const auto& failure) { return start > failure.second.until + kLongestPause; });
  const std::vector<Candidate> changed = Rank();
  absl::Duration excess = -AllowedReplay(4, 0);
  for (const auto& [memory, vitals] : changed) {
    excess += std::max(vitals.replay_time - AllowedReplay(0, vitals.ram_bytes), absl::Duration());
  }
  for (const Candidate& candidate : changed) {
    // Thousands may have gone idle together, and must not hold up one that falls due meanwhile.
    if (stop.stop_requested() || absl::Now() - start > kRound) return false;
    const Vitals& vitals = candidate.vitals;
    const absl::Duration share = vitals.replay_time - AllowedReplay(0, vitals.ram_bytes);
    if (IsDue(vitals) || IsIdle(vitals) || std::min(excess, share) > absl::ZeroDuration()) {
      Save(candidate);
      excess -= std::max(share, absl::Duration());
    }
  }
  return true;
}

void Snapshotter::Save(const Candidate& candidate) {
  const std::shared_ptr<HostedMemory> memory = candidate.memory.lock();
  if (memory == nullptr) return;
  const auto failure = failures_.find(memory->id());
  const bool has_failed = failure != failures_.end();
  if (has_failed && absl::Now() < failure->second.until) return;
  const absl::Status status = SnapshotAndLog(*memory, [&] {
    return !HoldsErasedData(candidate.vitals) && absl::GetCurrentTimeNanos() > give_up_at_;
  });
  if (status.ok()) {
    failures_.erase(memory->id());
  } else if (!IsHarmless(status)) {
    const auto pause =
        has_failed ? std::min(2 * failure->second.pause, kLongestPause) : kFirstPause;
    failures_[memory->id()] = {pause, absl::Now() + pause};
  }
}

void Snapshotter::Stop() {
  if (!thread_.joinable()) return;
  give_up_at_ = absl::ToUnixNanos(absl::Now() + kTimeToStop);
  thread_.request_stop();
  thread_.join();
}

void Snapshotter::Finish() {
  Stop();
  failures_.clear();
  for (const Candidate& candidate : Rank()) Save(candidate);
}

}  // namespace sdm::server
