#pragma once

#include <filesystem>
#include <memory>
#include <mutex>
#include <span>

#include "server/storage/file.h"
#include "server/storage/log_record.h"

struct sqlite3;
struct sqlite3_stmt;

namespace sdm::server {

// The ordered, durable changes of one memory, in `folder`. Call Create or Replay first, and once.
//
// It holds descriptors only while it is in use, and for a while after if few other logs do. All the
// logs of a process share a fixed number, and wait for each other's. Thread-safe.
class SqliteLog {
 public:
  explicit SqliteLog(const std::filesystem::path& folder);
  ~SqliteLog() { Disconnect(); }

  // Makes an empty log, whose first record will follow `position`. The caller syncs the folder.
  absl::Status Create(uint64_t position);

  // Makes all the records durable, or none. After RESOURCE_EXHAUSTED it was none, and the log can
  // be used on. After any other error only a restart can tell.
  absl::Status Append(std::span<const LogRecord> records);

  // Visits the records after `position`, in order, and leaves them durable. DATA_LOSS if one is
  // damaged or missing, and then no file has changed.
  absl::Status Replay(uint64_t position, absl::FunctionRef<absl::Status(const LogRecord&)> visit);

  // Drops the records up to `position`, which a durable snapshot now holds, and leaves none of
  // their bytes in the files.
  absl::Status Trim(uint64_t position);

  // Closes the files if the log has not been used since the last such call. It never waits.
  void DisconnectIfIdle();
  // Closes the files. Any later use opens them again.
  void Disconnect();

 private:
  class Use;
  using Statement = std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)>;

  // All of these need mutex_.
  absl::Status CheckFiles();
  absl::Status Reconnect();
  void CloseFiles();
  absl::Status Connect(int flags);
  absl::Status Commit(std::span<const LogRecord> records);
  absl::Status RollBackUnless(absl::Status committed);
  absl::StatusOr<bool> HasRecordsUpTo(uint64_t position);
  absl::Status Settle();
  absl::Status DropUpTo(uint64_t position);
  uint64_t WalBytes() const;
  absl::Status Acknowledge(uint64_t position);
  absl::Status Execute(const std::string& sql);
  absl::StatusOr<Statement> Prepare(const std::string& sql);
  absl::StatusOr<Statement> FirstRow(const std::string& sql);
  absl::Status Check(int result) const;
  absl::Status Damaged(absl::string_view how) const;

  const std::filesystem::path path_;
  const std::filesystem::path mark_path_;

  std::mutex mutex_;        // Guards all that follows.
  bool has_place_ = false;  // Among the logs that may hold descriptors.
  bool used_ = false;
  bool settled_ = false;
  std::unique_ptr<File> mark_;
  uint64_t acknowledged_ = 0;  // As found by Replay.
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> database_;
  Statement insert_;
};

}  // namespace sdm::server
