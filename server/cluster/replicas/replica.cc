#include "server/cluster/replicas/replica.h"

#include <algorithm>
#include <cassert>

#include "absl/strings/str_cat.h"
#include "common/defaults.h"
#include "common/random_id.h"
#include "common/status_macros.h"
#include "server/process/logging.h"

namespace sdm::server::cluster {

namespace {

// An append takes a sync of each of etcd's disks, so writers wait for each other.
constexpr std::chrono::microseconds kAppendLinger(300);

}  // namespace

struct Replica::Proposal {
  std::string ticket;
  RequestKey key;
  absl::string_view change;
  uint64_t streak;  // As EtcdLog::Append takes it.
  absl::StatusOr<uint64_t> position = absl::InternalError("not appended");
  std::optional<absl::StatusOr<std::string>> outcome;  // Guarded by mutex_.
};

Replica::Replica(const wire::Entry& entry, std::shared_ptr<HostedMemory> memory, Store& store,
                 Membership& members, uint64_t log_budget)
    : entry_(entry),
      memory_(std::move(memory)),
      members_(members),
      log_budget_(log_budget),
      log_(store, entry.name(), entry.id(), members.self().run()),
      appends_(kAppendLinger),
      applied_(memory_->vitals().position),
      begun_(applied_) {}

void Replica::FollowName(const wire::Listed& listed) {
  const MutexLock lock(mutex_);
  if (listed.entry_revision() <= named_at_) return;
  named_at_ = listed.entry_revision();
  memory_->SetName(listed.entry().name());
}

absl::Status Replica::problem() const {
  const MutexLock lock(mutex_);
  return problem_;
}

absl::StatusOr<std::string> Replica::Change(const RequestKey& key, absl::string_view change,
                                            const IsCancelled& cancelled, Assumption* assumption) {
  Reservation growth(memory_->budget());  // Held until the change is applied.
  SDM_ASSIGN_OR_RETURN(std::optional<std::string> earlier,
                       HostedMemory::Writer(*memory_).Stage(key, change, &growth));
  if (earlier) return *std::move(earlier);
  if (cancelled()) return CallerLeftError();  // The check waits for the changes ahead.

  Proposal proposal{RandomId(), key, change, assumption != nullptr ? assumption->streak.first : 0};
  mutex_.lock();
  awaiting_[proposal.ticket] = &proposal;
  mutex_.unlock();
  appends_.Submit(proposal, [this](std::span<Proposal* const> waiting) { return Append(waiting); });
  absl::Status status =
      proposal.position.ok() ? CatchUp(*proposal.position) : proposal.position.status();
  if (assumption != nullptr) assumption->tested |= !absl::IsAborted(status);
  if (absl::IsAborted(status)) status = absl::UnavailableError("another server changed it first");
  const MutexLock lock(mutex_);
  awaiting_.erase(proposal.ticket);
  if (proposal.outcome) return *std::move(proposal.outcome);
  return status.ok() ? absl::DataLossError("etcd's log has gone back in time") : status;
}

size_t Replica::Append(std::span<Proposal* const> waiting) {
  wire::Batch batch;
  size_t bytes = 0;
  const uint64_t streak = waiting[0]->streak;
  for (const Proposal* proposal : waiting) {
    bytes += proposal->change.size();
    // The limits keep a transaction under etcd's of 1.5 MiB.
    if (proposal->streak != streak || batch.records_size() == EtcdLog::kMaxBatchRecords ||
        (batch.records_size() > 0 && bytes > kMaxChangeBytes)) {
      break;
    }
    wire::Batch::Record& record = *batch.add_records();
    record.set_ticket(proposal->ticket);
    record.set_version(memory_->kind_version());
    record.set_request_id(proposal->key.id.data(), proposal->key.id.size());
    record.set_digest(proposal->key.digest);
    record.set_change(proposal->change.data(), proposal->change.size());
  }
  absl::Status status = WaitForRoom();
  if (status.ok()) status = log_.Append(batch, streak);
  const size_t count = batch.records_size();
  if (!status.ok()) {
    // If etcd is away or full, all who have waited would only wait as long again.
    if (!absl::IsUnavailable(status) || IsReplaced(status)) waiting = waiting.first(count);
    for (Proposal* proposal : waiting) proposal->position = status;
    return waiting.size();
  }
  for (size_t i = 0; i < count; ++i) waiting[i]->position = batch.first() + i;
  const MutexLock lock(mutex_);
  if (batch.first() == (batches_.empty() ? applied_ : LastOf(batches_.back())) + 1) {
    batches_.push_back(std::move(batch));  // Saves reading it back.
  }
  return count;
}

// Writers slow to the pace of the snapshots, and etcd never fills. One log may take only three
// quarters of the budget, so that one whose shard is stuck leaves room for the others.
absl::Status Replica::WaitForRoom() {
  WallClock& clock = memory_->clock();
  const absl::Time give_up = clock.Now() + absl::Seconds(5);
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
    if (clock.Now() > give_up) {
      return absl::UnavailableError(absl::StrCat(
          "the log of ", Quoted(memory_->identity().name), " in etcd is full: ",
          log_.awaits_compaction() ? kCompactionAdvice
                                   : "its replicas have yet to take or copy a snapshot"));
    }
    clock.SleepFor(absl::Milliseconds(20));
    SDM_ASSIGN_OR_RETURN(view, members_.FreshView());
  }
}

uint64_t Replica::Ceiling() const {
  uint64_t ceiling = UINT64_MAX;
  for (const Pin* pin : pins_) {
    if (pin->position_ < ceiling && members_.view()->IsLive(pin->owner_run_))
      ceiling = pin->position_;
  }
  return ceiling;
}

absl::Status Replica::CatchUp(uint64_t position, bool wait) {
  const MutexLock lock(mutex_);
  while (applied_ < position) {
    if (advancing_ || Ceiling() <= applied_) {
      if (!wait) break;
      changed_.WaitFor(mutex_, std::chrono::milliseconds(100));  // An owner may die meanwhile.
      continue;
    }
    advancing_ = true;
    absl::Status status = Advance(position);
    advancing_ = false;
    changed_.NotifyAll();
    if (absl::IsUnavailable(status) || absl::IsNotFound(status)) return status;

    const std::string message = absl::StrCat("this replica of ", Quoted(memory_->identity().name),
                                             " has stopped: ", status.message());
    if (!status.ok() && problem_.ok()) LogError(message);
    problem_ = status;
    if (!status.ok()) return absl::UnavailableError(message);
  }
  return absl::OkStatus();
}

absl::Status Replica::Advance(uint64_t target) {
  assert(advancing_ && begun_ == applied_);
  if (batches_.empty()) {
    const uint64_t after = applied_;
    mutex_.unlock();
    absl::StatusOr<std::vector<wire::Batch>> read = log_.ReadAfter(after);
    mutex_.lock();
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
    mutex_.unlock();
    absl::StatusOr<std::string> outcome;
    absl::Status status = memory_->Follow(
        {position, record.version(), record.request_id(), record.digest(), record.change()},
        outcome);
    mutex_.lock();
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

Replica::Pin::Pin(Replica& replica, std::string owner_run)
    : replica_(replica), owner_run_(std::move(owner_run)) {
  const MutexLock lock(replica_.mutex_);
  position_ = replica_.begun_;
  replica_.pins_.push_back(this);
}

Replica::Pin::~Pin() {
  const MutexLock lock(replica_.mutex_);
  std::erase(replica_.pins_, this);
  replica_.changed_.NotifyAll();
}

uint64_t Replica::Pin::MoveTo(uint64_t position) {
  const MutexLock lock(replica_.mutex_);
  replica_.changed_.NotifyAll();
  return position_ = std::max(position, replica_.begun_);
}

}  // namespace sdm::server::cluster
