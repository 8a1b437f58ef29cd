#pragma once

#include <filesystem>
#include <memory>

#include "core/base/combiner.h"
#include "server/memory/hosted_memory.h"

namespace sdm::server {

// A single server's memory, with its log. Every change takes one road: check, reserve memory,
// append to the log, apply, reply. Recovery loads the snapshot and follows the log. Thread-safe.
class LocalMemory {
 public:
  // Makes `folder`, with a first snapshot and an empty log, all durable on return.
  static absl::StatusOr<std::shared_ptr<LocalMemory>> Create(const std::filesystem::path& folder,
                                                             MemoryState state, const Host& host);
  // Leaves the files as they were if it fails.
  static absl::StatusOr<std::shared_ptr<LocalMemory>> Open(const std::filesystem::path& folder,
                                                           const Host& host);
  ~LocalMemory() { Close(); }

  const std::shared_ptr<HostedMemory>& memory() const { return memory_; }

  // Makes `change` durable, applies it and returns its outcome; or, for a repeat, returns the first
  // outcome. Concurrent callers share a commit. It is dropped if `cancelled` before it is logged.
  absl::StatusOr<std::string> Change(const RequestKey& key, absl::string_view change,
                                     const IsCancelled& cancelled);

  // Closes the files if no change has come since the last such call.
  void CloseFilesIfIdle() { log_->CloseFilesIfIdle(); }

  // Stops any snapshot, refuses all later changes, and closes the files. Reads still work.
  void Close();

 private:
  using Writer = HostedMemory::Writer;
  struct Proposal;

  LocalMemory(const std::filesystem::path& folder, MemoryState state, const Host& host);

  // Commits the first few of `waiting` together, and returns how many it has answered.
  size_t Commit(std::span<Proposal* const> waiting);
  absl::Status Trim(uint64_t position);
  // Makes the memory read-only, unless `logged` is a success or a clean refusal.
  void NoteResult(Writer& writer, const absl::Status& logged);

  const std::shared_ptr<HostedMemory> memory_;
  Combiner<Proposal> commits_;
  const std::unique_ptr<Log>
      log_;  // Written only under a Writer, and not once the memory is closed.
};

}  // namespace sdm::server
