#pragma once

#include <atomic>
#include <filesystem>
#include <memory>
#include <mutex>
#include <shared_mutex>

#include "core/base/combiner.h"
#include "core/base/fair_shared_mutex.h"
#include "server/memory/snapshot.h"
#include "server/storage/file.h"
#include "server/storage/log.h"

namespace sdm::server {

// The figures that change as a memory is used.
struct Vitals {
  absl::Status storage;  // Why changes are refused, if they are.
  uint64_t position = 0;
  size_t ram_bytes = 0;
  std::optional<double> load;
  size_t log_bytes = 0;  // Since the last snapshot.
  absl::Duration replay_time;
  absl::Time snapshot_time;
  uint64_t snapshot_position = 0;
};

// A model made durable and thread-safe. Every change takes one road: check, reserve memory, append
// to the log, apply, reply. Recovery loads the snapshot and sends the log down the same road.
//
// Locks are taken in this order: snapshot_mutex_, change_mutex_, model_mutex_, vitals_mutex_.
class HostedMemory {
 public:
  // Shared access to the model: it has applied each change whole or not at all.
  template <typename ConcreteModel>
  class Reader {
   public:
    explicit Reader(const HostedMemory& memory) : lock_(memory.model_mutex_), memory_(memory) {}
    const ConcreteModel& operator*() const {
      return static_cast<const ConcreteModel&>(*memory_.state_.model);
    }
    const ConcreteModel* operator->() const { return &**this; }
    uint64_t position() const { return memory_.state_.position; }

   private:
    std::shared_lock<FairSharedMutex> lock_;
    const HostedMemory& memory_;
  };

  // Makes `folder`, with a first snapshot and an empty log, all durable on return.
  static absl::StatusOr<std::shared_ptr<HostedMemory>> Create(const std::filesystem::path& folder,
                                                              MemoryState state);
  // Leaves the files as they were if it fails.
  static absl::StatusOr<std::shared_ptr<HostedMemory>> Open(const std::filesystem::path& folder,
                                                            const Host& host);
  // A memory whose log is kept elsewhere: it takes Check and Follow in place of Change. Its
  // snapshots go to `folder`, which holds one already if it has `saved_at`.
  static std::shared_ptr<HostedMemory> Follower(const std::filesystem::path& folder,
                                                MemoryState state,
                                                absl::Time saved_at = absl::UnixEpoch());

  const Identity& identity() const { return state_.identity; }
  Vitals vitals() const;

  // `ConcreteModel` must be the model of this memory's kind. Hold one Reader at a time, and make
  // no change meanwhile.
  template <typename ConcreteModel>
  Reader<ConcreteModel> Read() const {
    return Reader<ConcreteModel>(*this);
  }

  // Makes `change` durable, applies it and returns its outcome; or, for a repeat, returns the first
  // outcome. Concurrent callers share a commit.
  absl::StatusOr<std::string> Change(const RequestKey& key, absl::string_view change);
  absl::StatusOr<std::optional<std::string>> FindOutcome(const RequestKey& key) const;

  // The checks of Change alone. Gives the first outcome of a repeat, and nothing for a new change.
  absl::StatusOr<std::optional<std::string>> Check(const RequestKey& key, absl::string_view change);
  // Applies the log's next record, unless it is a repeat or is refused, and sets its `outcome`.
  // An error means that this process cannot apply it, and leaves the memory as it was.
  absl::Status Follow(const LogRecord& record, absl::StatusOr<std::string>& outcome);

  // Saves the state and trims the log. Reads and changes go on meanwhile.
  absl::Status Snapshot();
  // Takes a snapshot and opens it.
  absl::StatusOr<std::unique_ptr<File>> OpenFreshSnapshot();
  // Writes a snapshot straight to `sink`. Changes may have to wait for the sink.
  absl::Status WriteSnapshot(ByteSink& sink);

  // Stops any snapshot, refuses all later changes, and closes the files. Reads still work.
  void Close();

 private:
  struct Proposal;
  struct Group;

  HostedMemory(std::filesystem::path folder, MemoryState state);

  absl::Status Replay(const LogRecord& record);
  // Commits the first few of `waiting` together, and returns how many it has answered.
  size_t Commit(std::span<Proposal* const> waiting);
  // Answers `proposal` or adds it to `group`. False if it must wait for the next group.
  bool Admit(Proposal& proposal, Group& group);
  absl::StatusOr<std::string> Apply(const LogRecord& record, const PreparedChange& prepared);
  void Publish(size_t log_bytes, absl::Duration replay_time);
  void RefuseChanges(absl::Status why);
  // Both need snapshot_mutex_. The first returns the vitals as of the state that it saved.
  absl::StatusOr<Vitals> SaveTo(ByteSink& sink);
  absl::Status ReplaceSnapshot();

  const std::filesystem::path folder_;
  std::atomic<bool> closed_ = false;
  Combiner<Proposal> commits_;

  std::mutex snapshot_mutex_;     // Held through a whole snapshot.
  FairSharedMutex change_mutex_;  // Held through a whole commit. Fair, so snapshots get a turn.
  std::unique_ptr<Log> log_;      // Null in a follower, or closed. Guarded by change_mutex_.

  // Changing state_ takes change_mutex_ and model_mutex_. Reading it takes either.
  mutable FairSharedMutex model_mutex_;
  MemoryState state_;

  mutable std::mutex vitals_mutex_;
  Vitals vitals_;  // Guarded by vitals_mutex_.
};

}  // namespace sdm::server
