#include "server/cluster/replicas/maintenance.h"

#include <algorithm>

namespace sdm::server::cluster {
namespace {

constexpr absl::Duration kPause = absl::Milliseconds(50);
constexpr absl::Duration kLongPause = absl::Milliseconds(250);
// Ten times a single server's. A sibling answers during a replay, whereas all the replicas of a
// memory fall due together, and may share their disks with etcd.
constexpr absl::Duration kReplayTime = absl::Seconds(10);
// Short, because writers may be waiting for the log to be trimmed.
constexpr absl::Duration kLongestBackoff = absl::Seconds(10);

Snapshotter::Memories MemoriesOf(const Replicas& replicas) {
  Snapshotter::Memories memories;
  for (const auto& replica : replicas.All()) memories.emplace_back(replica->memory());
  return memories;
}

}  // namespace

Maintenance::Maintenance(Replicas& replicas, Membership& members, size_t snapshot_log_bytes)
    : replicas_(replicas),
      members_(members),
      snapshotter_([this] { return MemoriesOf(replicas_); }, {snapshot_log_bytes, kReplayTime},
                   replicas.clock()) {}

void Maintenance::Stop() {
  for (PeriodicThread& thread : threads_) thread.Stop();
  snapshotter_.Finish();
}

void Maintenance::Start() {
  snapshotter_.Start();
  threads_[0].Start(kLongPause, [this] { Recover(); });
  threads_[1].Start(kLongPause, [this] { replicas_.Sweep(); });
  threads_[2].Start(kPause, [this] { Follow(); });
  threads_[3].Start(kPause, [this] { Trim(); });
}

void Maintenance::Recover() {
  const WallClock& clock = replicas_.clock();
  std::erase_if(next_tries_, [&](const auto& next) { return next.second < clock.Now(); });
  const std::shared_ptr<const View> view = members_.view();
  for (const auto& [name, listed] : view->memories) {
    const wire::Entry& entry = listed.entry();
    if (!HasShare(entry, members_.self().shard()) || next_tries_.contains(entry.id()) ||
        replicas_.Serving(entry).ok()) {
      continue;
    }
    // One that is stuck on a record tries it again in Follow, until the log has moved on.
    const std::shared_ptr<Replica> stuck = replicas_.Find(entry.id());
    if (stuck != nullptr && stuck->entry().lineage() == entry.lineage() &&
        stuck->memory()->vitals().position >= entry.floor()) {
      continue;
    }
    const absl::Time start = clock.Now();
    if (replicas_.Recover(entry, /*announced=*/true).ok()) continue;
    // A try holds the log back, so tries may take only a small share of the time.
    next_tries_[entry.id()] = clock.Now() + std::max(absl::Seconds(1), 2 * (clock.Now() - start));
  }
  replicas_.NoteTriedAll();
}

void Maintenance::Follow() {
  const std::shared_ptr<const View> view = members_.view();
  for (const auto& [name, listed] : view->memories) {
    const std::shared_ptr<Replica> replica = replicas_.Find(listed.entry().id());
    if (replica == nullptr || replica->entry().lineage() != listed.entry().lineage()) continue;
    replica->FollowName(listed);
    replica->CatchUp(listed.head().position(), /*wait=*/false).IgnoreError();  // It logs why.
    snapshotter_.Notice(*replica->memory());
  }
}

// The logs that are due for no trim add up to an eighth of the budget at most.
void Maintenance::Trim() {
  const std::shared_ptr<const View> view = members_.view();
  for (const auto& [name, listed] : view->memories) {
    const wire::Entry& entry = listed.entry();
    if (!HasShare(entry, members_.self().shard())) continue;
    const absl::StatusOr<std::shared_ptr<Replica>> found = replicas_.Serving(entry);
    if (!found.ok()) continue;
    Replica& replica = **found;
    const Vitals vitals = replica.memory()->vitals();
    const bool too_long = LogBytes(listed) * view->logs > replicas_.log_budget() / 8;
    const bool holds_back =
        vitals.snapshot_position == entry.floor() && vitals.position > entry.floor();
    // A snapshot falls below the log if that was trimmed while this server had lost its lease.
    const bool below_log = vitals.snapshot_position < entry.floor();
    // Until it has saved again, a replica that failed to counts as having no snapshot.
    if (below_log || (too_long && (holds_back || vitals.snapshot_failed))) {
      TrySnapshot(*replica.memory(), kLongestBackoff);
    }
    const bool has_erased_data =
        std::min(vitals.erase_position, vitals.snapshot_position) > entry.floor();
    if (!too_long && !has_erased_data) continue;
    if (const uint64_t position = SavedEverywhere(*view, entry); position > entry.floor()) {
      replica.log().Trim(listed, position).IgnoreError();  // The next round tries again.
    }
  }
}

uint64_t Maintenance::SavedEverywhere(const View& view, const wire::Entry& entry) {
  wire::SurveyRequest request;
  *request.add_entries() = entry;
  uint64_t position = UINT64_MAX;
  std::set<uint32_t> saved_shards;
  for (const wire::Member& member : view.members) {
    if (!HasShare(entry, member.shard())) continue;
    wire::SurveyResponse response;
    if (!members_.Call(member, request, response).ok() || response.reports_size() != 1) return 0;
    const wire::SurveyResponse::Report& report = response.reports(0);
    if (report.has_needs_log_after()) position = std::min(position, report.needs_log_after());
    if (position <= entry.floor()) return 0;
    if (report.saved()) saved_shards.insert(response.shard());
  }
  return saved_shards.size() == (entry.split() ? members_.shards() : 1) ? position : 0;
}

}  // namespace sdm::server::cluster
