#pragma once

#include <functional>
#include <memory>
#include <span>

#include "server/memory/budget.h"
#include "server/memory/identity.h"
#include "server/memory/model.h"
#include "server/memory/request_window.h"
#include "server/process/wall_clock.h"
#include "server/storage/frames.h"
#include "server/storage/log.h"

// The content of a snapshot, which is also that of a backup. See docs/storage.md.
namespace sdm::server {

// All of a memory, as of one position in its log.
struct MemoryState {
  Identity identity;
  const Kind* kind = nullptr;
  uint64_t position = 0;
  uint64_t erase_position = 0;  // Of the last change that erased something.
  RequestWindow requests;
  std::unique_ptr<Model> model;
  Reservation reservation;
  absl::Time saved_at;  // Of the snapshot that it was read from, if any.

  static constexpr size_t kOverheadBytes = 16 << 10;  // Its locks, paths and listings.
  size_t Bytes() const { return model->Bytes() + requests.Bytes() + kOverheadBytes; }
};

// What memories need from the server around them. All of it outlives them.
struct Host {
  std::span<const Kind* const> kinds;
  ThreadPool& pool;
  Budget& budget;
  WallClock& clock = WallClock::System();
  std::function<std::unique_ptr<Log>(const std::filesystem::path& folder)> new_log = NewSqliteLog;
};

// Starts to write `state` to `out`, as Model::BeginSave does.
std::function<void()> BeginSnapshot(MemoryState& state, absl::Time time, StateWriter& out);

struct SnapshotHeader {
  Identity identity;
  uint32_t kind_version;
  uint64_t position;
  absl::Time time;
  uint64_t erase_position = 0;

  void Save(StateWriter& out) const;
};

// Reads a snapshot from `source`, which may hold any bytes at all.
class SnapshotReader {
 public:
  explicit SnapshotReader(ByteSource& source) : frames_(source) {}

  absl::StatusOr<SnapshotHeader> ReadHeader();
  // The rest, reserved from the host's budget as it is allocated. `load` replaces the kind's own.
  using Loader = std::function<absl::StatusOr<std::unique_ptr<Model>>(
      StateReader&, uint32_t version, ThreadPool&)>;
  absl::StatusOr<MemoryState> ReadState(const SnapshotHeader& header, const Host& host,
                                        const Loader& load = nullptr);
  // What follows the header, for a caller that reads it piece by piece.
  FrameReader& frames() { return frames_; }

 private:
  FrameReader frames_;
};

}  // namespace sdm::server
