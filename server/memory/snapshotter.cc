#include "server/memory/snapshotter.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_cat.h"
#include "server/process/logging.h"

namespace sdm::server {
namespace {

constexpr absl::Duration kRound = absl::Seconds(1);
constexpr absl::Duration kTimeToStop = absl::Seconds(4);
constexpr absl::Duration kFirstBackoff = absl::Seconds(10);
constexpr absl::Duration kLongestBackoff = absl::Minutes(5);

double Gigabytes(size_t bytes) { return static_cast<double>(bytes) / 1e9; }

bool HoldsErasedData(const Vitals& vitals) {
  return vitals.erase_position > vitals.trimmed_position;
}

// A large memory waits longer, so that a rare write does not keep the disk busy.
bool IsIdle(const Vitals& vitals, absl::Time now) {
  return now - vitals.change_time >
         std::max(absl::Seconds(5), absl::Minutes(10) * Gigabytes(vitals.ram_bytes));
}

}  // namespace

void TrySnapshot(HostedMemory& memory, absl::Duration longest_backoff,
                 const IsCancelled& cancelled) {
  const absl::Time start = memory.clock().Now();
  if (const Vitals vitals = memory.vitals(); vitals.failures_in_a_row > 0) {
    const absl::Duration backoff = kFirstBackoff * std::exp2(vitals.failures_in_a_row - 1);
    if (absl::AbsDuration(start - vitals.failure_time) < std::min(backoff, longest_backoff)) return;
  }
  const absl::Status status = memory.Snapshot(cancelled);
  const std::string subject = absl::StrCat("snapshot of ", Quoted(memory.identity().name));
  if (status.ok()) {
    const absl::Duration taken = absl::Trunc(memory.clock().Now() - start, absl::Milliseconds(1));
    LogInfo(absl::StrCat(subject, " took ", absl::FormatDuration(taken)));
  } else if (!absl::IsNotFound(status) && !absl::IsAborted(status) && !absl::IsCancelled(status)) {
    LogError(absl::StrCat(subject, " failed: ", status.message()));
  }
}

void Snapshotter::Start() {
  thread_.Start(kRound, [this] { SaveDue(); });
}

// What is larger costs more to save, so it may run up a longer replay in between.
absl::Duration Snapshotter::AllowedReplay(double memories, size_t ram_bytes) const {
  return limits_.replay_time * (memories + 4 * Gigabytes(ram_bytes));
}

bool Snapshotter::IsDue(const Vitals& vitals) const {
  const absl::Duration age = absl::AbsDuration(clock_.Now() - vitals.snapshot_time);
  return (HoldsErasedData(vitals) && age > absl::Seconds(10)) ||
         vitals.log_bytes > limits_.log_bytes ||
         vitals.replay_time > AllowedReplay(1, vitals.ram_bytes);
}

void Snapshotter::Notice(const HostedMemory& memory) {
  const Vitals vitals = memory.vitals();
  if (vitals.failures_in_a_row == 0 && IsDue(vitals)) thread_.Wake();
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

void Snapshotter::SaveDue() {
  const absl::Time start = clock_.Now();
  const std::vector<Candidate> changed = Rank();
  absl::Duration excess = -AllowedReplay(4, 0);
  for (const auto& [memory, vitals] : changed) {
    excess += std::max(vitals.replay_time - AllowedReplay(0, vitals.ram_bytes), absl::Duration());
  }
  for (const Candidate& candidate : changed) {
    // Thousands may have gone idle together, and must not hold up one that falls due meanwhile.
    if (give_up_at_ != INT64_MAX || clock_.Now() - start > kRound) return thread_.Wake();
    const Vitals& vitals = candidate.vitals;
    const absl::Duration share = vitals.replay_time - AllowedReplay(0, vitals.ram_bytes);
    if (IsDue(vitals) || IsIdle(vitals, start) || std::min(excess, share) > absl::ZeroDuration()) {
      Save(candidate, kLongestBackoff);
      excess -= std::max(share, absl::Duration());
    }
  }
}

void Snapshotter::Save(const Candidate& candidate, absl::Duration longest_backoff) {
  const std::shared_ptr<HostedMemory> memory = candidate.memory.lock();
  if (memory == nullptr) return;
  TrySnapshot(*memory, longest_backoff, [&] {
    return !HoldsErasedData(candidate.vitals) && absl::ToUnixNanos(clock_.Now()) > give_up_at_;
  });
}

void Snapshotter::Finish() {
  give_up_at_ = absl::ToUnixNanos(clock_.Now() + kTimeToStop);
  thread_.Stop();
  for (const Candidate& candidate : Rank()) Save(candidate, absl::ZeroDuration());
}

}  // namespace sdm::server
