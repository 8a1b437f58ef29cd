#include "server/cluster/replicas/replica.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "common/defaults.h"
#include "common/random_id.h"
#include "common/status_macros.h"
#include "server/memory/snapshotter.h"
#include "server/process/logging.h"

namespace sdm::server::cluster {

struct Replica::Proposal {
  std::string ticket;
  RequestKey key;
  absl::string_view change;
  absl::StatusOr<uint64_t> position = absl::InternalError("not appended");
  std::optional<absl::StatusOr<std::string>> outcome;  // Guarded by mutex_.
};

Replica::Replica(const wire::Entry& entry, std::shared_ptr<HostedMemory> memory,
                 uint32_t kind_version, Store& store, Membership& members, uint64_t log_budget)
    : entry_(entry),
      memory_(std::move(memory)),
      kind_version_(kind_version),
      members_(members),
      log_budget_(log_budget),
      log_(store, entry.name(), entry.id()),
      applied_(memory_->vitals().position),
      begun_(applied_) {}

void Replica::FollowName(const wire::Listed& listed) {
  const std::lock_guard lock(mutex_);
  if (listed.entry_revision() <= named_at_) return;
  named_at_ = listed.entry_revision();
  memory_->SetName(listed.entry().name());
}

absl::Status Replica::problem() const {
  const std::lock_guard lock(mutex_);
  return problem_;
}

absl::StatusOr<std::string> Replica::Change(const RequestKey& key, absl::string_view change,
                                            const IsCancelled& cancelled) {
  SDM_ASSIGN_OR_RETURN(std::optional<std::string> earlier, memory_->FindOutcome(key));
  if (earlier) return *std::move(earlier);
  const absl::StatusOr<Reservation> growth = memory_->Check(change);  // Held until it is applied.
  if (!growth.ok()) {
    // A concurrent repeat may have been applied meanwhile, and be the cause.
    SDM_ASSIGN_OR_RETURN(earlier, memory_->FindOutcome(key));
    if (earlier) return *std::move(earlier);
    return growth.status();
  }
  if (cancelled()) return CallerLeftError();  // The check waits for the changes ahead.

  Proposal proposal{.ticket = RandomId(), .key = key, .change = change};
  std::unique_lock lock(mutex_);
  awaiting_[proposal.ticket] = &proposal;
  lock.unlock();
  appends_.Submit(proposal, [this](std::span<Proposal* const> waiting) { return Append(waiting); });
  const absl::Status status =
      proposal.position.ok() ? CatchUp(*proposal.position) : proposal.position.status();
  lock.lock();
  awaiting_.erase(proposal.ticket);
  if (proposal.outcome) return *std::move(proposal.outcome);
  return status.ok() ? absl::DataLossError("etcd's log has gone back in time") : status;
}

size_t Replica::Append(std::span<Proposal* const> waiting) {
  wire::Batch batch;
  size_t bytes = 0;
  for (const Proposal* proposal : waiting) {
    bytes += proposal->change.size();
    // That keeps a transaction under etcd's limit of 1.5 MiB.
    if (batch.records_size() == EtcdLog::kMaxBatchRecords ||
        (batch.records_size() > 0 && bytes > kMaxChangeBytes)) {
      break;
    }
    wire::Batch::Record& record = *batch.add_records();
    record.set_ticket(proposal->ticket);
    record.set_version(kind_version_);
    record.set_request_id(proposal->key.id.data(), proposal->key.id.size());
    record.set_digest(proposal->key.digest);
    record.set_change(proposal->change.data(), proposal->change.size());
  }
  absl::Status status = WaitForRoom();
  if (status.ok()) status = log_.Append(batch);
  if (!status.ok()) {
    // All who have waited would only wait as long again.
    for (Proposal* proposal : waiting) proposal->position = status;
    return waiting.size();
  }
  const size_t count = batch.records_size();
  for (size_t i = 0; i < count; ++i) waiting[i]->position = batch.first() + i;
  const std::lock_guard lock(mutex_);
  if (batch.first() == (batches_.empty() ? applied_ : LastOf(batches_.back())) + 1) {
    batches_.push_back(std::move(batch));  // Saves reading it back.
  }
  return count;
}

// Writers slow to the pace of the snapshots, and etcd never fills. One log may take only three
// quarters of the budget, so that one whose shard is stuck leaves room for the others.
absl::Status Replica::WaitForRoom() {
  const absl::Time give_up = absl::Now() + absl::Seconds(5);
  for (std::shared_ptr<const View> view = members_.view();;) {
    const auto found = view->memories.find(memory_->identity().name);
    const wire::Listed& listed =
        found != view->memories.end() && found->second.entry().id() == entry_.id()
            ? found->second
            : wire::Listed::default_instance();
    const uint64_t own =
        std::max(log_.end_offset(), listed.head().offset()) - listed.entry().floor_offset();
    if (own < log_budget_ / 4 * 3 && view->log_bytes - LogBytes(listed) + own < log_budget_) {
      return absl::OkStatus();
    }
    if (absl::Now() > give_up) {
      return absl::UnavailableError(
          absl::StrCat("the log of ", Quoted(memory_->identity().name),
                       " in etcd is full until its replicas have taken or copied a snapshot"));
    }
    absl::SleepFor(absl::Milliseconds(20));
    SDM_ASSIGN_OR_RETURN(view, members_.FreshView());
  }
}

uint64_t Replica::Ceiling() const {
  uint64_t ceiling = UINT64_MAX;
  for (const Stop& stop : stops_) {
    if (stop.position < ceiling && members_.view()->IsLive(stop.owner)) ceiling = stop.position;
  }
  return ceiling;
}

absl::Status Replica::CatchUp(uint64_t position, bool wait) {
  std::unique_lock lock(mutex_);
  while (applied_ < position) {
    if (advancing_ || Ceiling() <= applied_) {
      if (!wait) break;
      changed_.wait_for(lock, std::chrono::milliseconds(100));  // An owner may die meanwhile.
      continue;
    }
    advancing_ = true;
    absl::Status status = Advance(position, lock);
    advancing_ = false;
    changed_.notify_all();
    if (absl::IsUnavailable(status) || absl::IsNotFound(status)) return status;

    const std::string message = absl::StrCat("this replica of ", Quoted(memory_->identity().name),
                                             " has stopped: ", status.message());
    if (!status.ok() && problem_.ok()) LogError(message);
    problem_ = status;
    if (!status.ok()) return absl::UnavailableError(message);
  }
  return absl::OkStatus();
}

absl::Status Replica::Advance(uint64_t target, std::unique_lock<std::mutex>& lock) {
  if (batches_.empty()) {
    const uint64_t after = applied_;
    lock.unlock();
    absl::StatusOr<std::vector<wire::Batch>> read = log_.ReadAfter(after);
    lock.lock();
    SDM_RETURN_IF_ERROR(read.status());
    batches_.assign(std::make_move_iterator(read->begin()), std::make_move_iterator(read->end()));
  }
  while (!batches_.empty() && applied_ < std::min(target, Ceiling())) {
    const wire::Batch& batch = batches_.front();  // Others only add to the deque.
    const uint64_t position = applied_ + 1;
    if (position < batch.first() || position > LastOf(batch)) {
      batches_.clear();
      return absl::DataLossError(absl::StrCat("the log in etcd lacks record ", position));
    }
    const wire::Batch::Record& record = batch.records(static_cast<int>(position - batch.first()));
    begun_ = position;
    lock.unlock();
    absl::StatusOr<std::string> outcome;
    absl::Status status = memory_->Follow(
        {position, record.version(), record.request_id(), record.digest(), record.change()},
        outcome);
    lock.lock();
    if (!status.ok()) {
      begun_ = applied_;
      return status;
    }
    applied_ = position;
    if (const auto found = awaiting_.find(record.ticket()); found != awaiting_.end()) {
      found->second->outcome = std::move(outcome);
    }
    if (position == LastOf(batch)) batches_.pop_front();
  }
  return absl::OkStatus();
}

void Replica::Save() {
  constexpr int64_t kSecondsAfterFailure = 10;
  if (absl::ToUnixSeconds(absl::Now()) < save_failed_at_ + kSecondsAfterFailure) return;
  const absl::Status saved = SnapshotAndLog(*memory_);
  if (!absl::IsAborted(saved)) save_failed_at_ = saved.ok() ? 0 : absl::ToUnixSeconds(absl::Now());
}

Replica::Hold::Hold(Replica& replica, const std::string& owner_run) : replica_(replica) {
  const std::lock_guard lock(replica_.mutex_);
  stop_ = replica_.stops_.insert(replica_.stops_.end(), {owner_run, replica_.begun_});
}

Replica::Hold::~Hold() {
  const std::lock_guard lock(replica_.mutex_);
  replica_.stops_.erase(stop_);
  replica_.changed_.notify_all();
}

uint64_t Replica::Hold::MoveTo(uint64_t position) {
  const std::lock_guard lock(replica_.mutex_);
  replica_.changed_.notify_all();
  return stop_->position = std::max(position, replica_.begun_);
}

}  // namespace sdm::server::cluster
