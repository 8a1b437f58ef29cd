#pragma once

#include <atomic>
#include <filesystem>
#include <functional>
#include <memory>

#include "core/base/cancellation.h"
#include "core/base/fair_shared_mutex.h"
#include "server/memory/snapshot.h"
#include "server/storage/file.h"

namespace sdm::server {

// The figures that change as a memory is used.
struct Vitals {
  absl::Status storage;  // Why changes are refused, if they are.
  uint64_t position = 0;
  size_t ram_bytes = 0;
  std::optional<double> load;
  std::vector<ScoreFigure> scores;
  Condition condition = Condition::kSound;
  bool snapshot_failed = false;  // The last that was tried.
  size_t log_bytes = 0;          // Since the last snapshot.
  absl::Duration replay_time;
  absl::Time change_time;  // When the last change was applied or replayed.
  absl::Time snapshot_time;
  uint64_t snapshot_position = 0;
  int failures_in_a_row = 0;  // Of snapshots, or of the trims that follow them.
  absl::Time failure_time;
  uint64_t erase_position = 0;    // Of the last change that erased something.
  uint64_t trimmed_position = 0;  // This server's disk has no record or snapshot from before it.
};

inline absl::Status CallerLeftError() {
  return absl::CancelledError("the call ended before its change was logged, and changed nothing");
}

enum class Use { kNone, kRead, kWrite };

// The calls that a memory has had in this process.
struct UseCounts {
  uint64_t reads = 0;
  uint64_t writes = 0;
  std::optional<absl::Time> last_use;
};

// A model made thread-safe, with its request ids and its snapshots. It has no log: a LocalMemory
// or a cluster's Replica keeps that, and brings it the changes.
//
// Locks are taken in this order: snapshot_mutex_, change_mutex_, model_mutex_, vitals_mutex_.
class HostedMemory {
 public:
  // Shared access to the model: it has applied each change whole or not at all.
  template <typename ConcreteModel>
  class Reader {
   public:
    explicit Reader(const HostedMemory& memory)
        : lock_(memory.model_mutex_), state_(memory.state_) {}
    const ConcreteModel& operator*() const {
      return dynamic_cast<const ConcreteModel&>(*state_.model);
    }
    const ConcreteModel* operator->() const { return &**this; }
    uint64_t position() const { return state_.position; }

   private:
    const ReaderMutexLock lock_;
    const MemoryState& state_;
  };

  class Writer;

  // Told the position of each new snapshot, before the next can begin.
  using AfterSnapshot = std::function<absl::Status(uint64_t)>;

  // Snapshots go to `folder`.
  HostedMemory(std::filesystem::path folder, MemoryState state, WallClock& clock,
               AfterSnapshot after_snapshot = nullptr);

  const std::string& id() const { return first_identity_.id; }
  const std::string& kind() const { return first_identity_.kind; }
  uint32_t kind_version() const { return kind_version_; }
  Budget& budget() const { return budget_; }
  WallClock& clock() const { return clock_; }
  Identity identity() const;
  // The catalogue decides the name. This one is for descriptions, messages and later snapshots.
  void SetName(std::string name);

  Vitals vitals() const;
  UseCounts usage() const;
  void NoteUse(Use use);

  // `ConcreteModel` must be the model of this memory's kind. Hold one Reader at a time, and make
  // no change meanwhile.
  template <typename ConcreteModel>
  Reader<ConcreteModel> Read() const {
    return Reader<ConcreteModel>(*this);
  }

  // How long a change has been waiting for readers to leave.
  absl::Duration ChangeDelay() const;

  // The first outcome of a repeat, and nothing for a new change. Refuses one that may be either.
  absl::StatusOr<std::optional<std::string>> FindOutcome(const RequestKey& key) const;

  // Applies the log's next record, unless it is a repeat or is refused, and sets its `outcome`.
  // An error means that this process cannot apply it, and leaves the memory as it was.
  absl::Status Follow(const LogRecord& record, absl::StatusOr<std::string>& outcome);

  // Reads and changes go on meanwhile. ABORTED, at once, if another snapshot is running.
  absl::Status Snapshot(const IsCancelled& cancelled = NeverCancelled);
  // Takes a snapshot and opens it.
  absl::StatusOr<std::unique_ptr<File>> OpenFreshSnapshot(
      const IsCancelled& cancelled = NeverCancelled);
  // Writes a snapshot straight to `sink`. Changes may have to wait for the sink.
  absl::Status WriteSnapshot(ByteSink& sink);
  // If a snapshot is running, calls `before_waiting` and waits for its end.
  void AwaitSnapshot(absl::FunctionRef<void()> before_waiting);

  // Stops any snapshot, and refuses later ones. Reads still work.
  void Close();
  bool closed() const { return closed_; }

 private:
  // `write` is also told whether changes are waiting for it. Returns the vitals as of the state
  // that it saved.
  using Write = absl::FunctionRef<absl::Status(absl::string_view, bool)>;
  absl::StatusOr<Vitals> SaveTo(Write write, const IsCancelled& cancelled)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(snapshot_mutex_);
  absl::Status ReplaceSnapshot(const IsCancelled& cancelled)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(snapshot_mutex_);

  const std::filesystem::path folder_;
  const Identity first_identity_;
  const uint32_t kind_version_;
  Budget& budget_;
  WallClock& clock_;
  const AfterSnapshot after_snapshot_;
  std::atomic<bool> closed_ = false;

  Mutex snapshot_mutex_;  // Held through a whole snapshot.
  // What a snapshot that ran out of room had reached.
  size_t least_snapshot_bytes_ ABSL_GUARDED_BY(snapshot_mutex_) = 0;
  FairSharedMutex change_mutex_;  // Held by a Writer. Fair, so snapshots get a turn.

  mutable FairSharedMutex model_mutex_;
  // Only a Writer changes it, so a Writer may read it without this lock.
  MemoryState state_ ABSL_GUARDED_BY(model_mutex_);
  std::atomic<int64_t> change_waits_since_ = INT64_MAX;  // In nanoseconds since 1970.

  mutable Mutex vitals_mutex_;
  Vitals vitals_ ABSL_GUARDED_BY(vitals_mutex_);
  UseCounts usage_ ABSL_GUARDED_BY(vitals_mutex_);
  std::string name_ ABSL_GUARDED_BY(vitals_mutex_);
};

// The one turn to change a memory. Reads go on, except during Apply. Destruction brings the vitals
// up to date, and gives back what was reserved and not used.
class HostedMemory::Writer {
 public:
  explicit Writer(HostedMemory& memory)
      : lock_(memory.change_mutex_), memory_(memory), state_(memory.state_) {}
  ~Writer();

  // Gives the first outcome of a repeat. It checks any other change, reserves the most that it can
  // add, and stages it after the others. `growth` takes the reservation, if that must outlast this.
  absl::StatusOr<std::optional<std::string>> Stage(const RequestKey& key, absl::string_view change,
                                                   Reservation* growth = nullptr);
  std::span<const LogRecord> staged() const { return records_; }
  uint64_t staged_rows() const { return rows_; }
  // Applies the staged changes, once they are logged, and gives their outcomes. Call it once.
  std::vector<absl::StatusOr<std::string>> Apply();

  // Sets Vitals::storage.
  void NoteStorageFailure(absl::Status why);

 private:
  friend class HostedMemory;

  absl::StatusOr<PreparedChange> Prepare(absl::string_view change);

  const MutexLock<FairSharedMutex> lock_;
  HostedMemory& memory_;
  MemoryState& state_;
  std::vector<LogRecord> records_;
  std::vector<PreparedChange> prepared_;  // One for each record.
  uint64_t rows_ = 0;
  size_t log_bytes_ = 0;  // Of what has been applied.
  absl::Duration work_;   // What a replay would do again, so without any wait for a lock.
};

}  // namespace sdm::server
