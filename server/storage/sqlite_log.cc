#include <fcntl.h>
#include <sqlite3.h>

#include <algorithm>
#include <array>
#include <utility>

#include "absl/strings/str_cat.h"
#include "common/mutex.h"
#include "common/status_macros.h"
#include "server/process/resources.h"
#include "server/storage/checksum.h"
#include "server/storage/file.h"
#include "server/storage/frames.h"
#include "server/storage/log.h"

namespace sdm::server {
namespace {

namespace fs = std::filesystem;

// Of the table. Each record has the version of its own content.
constexpr uint32_t kLogVersion = 1;
constexpr char kColumns[] =
    "(position INTEGER PRIMARY KEY, version INTEGER, request_id BLOB, digest INTEGER, change BLOB,"
    " checksum INTEGER);";

using Mark = std::array<uint64_t, 2>;  // A position and its checksum.

// SQLite has no page checksums, so each record has its own.
uint64_t ChecksumOf(const LogRecord& record) {
  return Checksum({BytesOf(record.position), BytesOf(record.version), record.request_id,
                   BytesOf(record.digest), record.change});
}

absl::string_view BlobAt(sqlite3_stmt* row, int column) {
  const auto* bytes = static_cast<const char*>(sqlite3_column_blob(row, column));
  return {bytes, static_cast<size_t>(sqlite3_column_bytes(row, column))};
}

// SQLite tells a full disk from other failed writes, but not a full quota, which leaves the log
// just as sound. sqlite3_system_errno is not set by a failed commit, so the files are asked.
bool WriteHitQuota(sqlite3* database) {
  if (sqlite3_extended_errcode(database) != SQLITE_IOERR_WRITE) return false;
  return std::ranges::any_of(
      std::array{SQLITE_FCNTL_FILE_POINTER, SQLITE_FCNTL_JOURNAL_POINTER}, [&](int which) {
        sqlite3_file* file = nullptr;
        sqlite3_file_control(database, "main", which, &file);
        int error = 0;
        if (file != nullptr && file->pMethods != nullptr) {
          file->pMethods->xFileControl(file, SQLITE_FCNTL_LAST_ERRNO, &error);
        }
        return error == EDQUOT;
      });
}

// Counts the logs that hold descriptors, three each. Together they take less than the quarter that
// connections leave free. Thread-safe.
class DescriptorSlots {
 public:
  static DescriptorSlots& Get() {
    static DescriptorSlots slots;
    return slots;
  }

  void Take() {
    const MutexLock lock(mutex_);
    while (taken_ == count_) freed_.Wait(mutex_);
    ++taken_;
  }

  void Free() {
    const MutexLock lock(mutex_);
    --taken_;
    freed_.NotifyOne();
  }

  // Logs that are not in use keep half at most, so that a wait is always for one that is.
  bool AreScarce() {
    const MutexLock lock(mutex_);
    return taken_ > count_ / 2;
  }

 private:
  const size_t count_ = std::clamp<size_t>(OpenFileLimit() / 16, 2, 256);
  Mutex mutex_;
  CondVar freed_;
  size_t taken_ ABSL_GUARDED_BY(mutex_) = 0;
};

// The files of one log. Its methods are those of Log. Not thread-safe.
class Database {
 public:
  explicit Database(const fs::path& folder)
      : path_(folder / "log.db"), mark_path_(folder / "acknowledged") {}

  absl::Status Create(uint64_t position) {
    settled_ = true;
    SDM_ASSIGN_OR_RETURN(mark_, File::Open(mark_path_, O_RDWR | O_CREAT | O_EXCL));
    SDM_RETURN_IF_ERROR(Acknowledge(position));
    SDM_RETURN_IF_ERROR(mark_->Sync());
    SDM_RETURN_IF_ERROR(Connect(SQLITE_OPEN_CREATE));
    SDM_RETURN_IF_ERROR(Execute(absl::StrCat(
        "PRAGMA auto_vacuum = FULL; PRAGMA journal_mode = WAL; BEGIN; CREATE TABLE log", kColumns,
        "PRAGMA user_version = ", kLogVersion, "; COMMIT")));
    // SQLite answers a failed switch to WAL with the old mode, and no error.
    SDM_ASSIGN_OR_RETURN(const Statement mode, FirstRow("PRAGMA journal_mode"));
    if (BlobAt(mode.get(), 0) != "wal") return FileError("start the WAL of", path_, EIO);
    return absl::OkStatus();
  }

  absl::Status Append(std::span<const LogRecord> records) {
    SDM_RETURN_IF_ERROR(Reconnect());
    SDM_RETURN_IF_ERROR(RollBackUnless(Commit(records)));
    // The records are in, so even a full disk is no clean refusal now.
    const absl::Status marked = Acknowledge(records.back().position);
    return marked.ok() ? marked : absl::InternalError(marked.message());
  }

  absl::Status Replay(uint64_t position, Log::Visit visit) {
    SDM_RETURN_IF_ERROR(CheckFiles());  // First: closing a descriptor drops SQLite's locks.
    SDM_RETURN_IF_ERROR(Connect(0));
    SDM_ASSIGN_OR_RETURN(const Statement version, FirstRow("PRAGMA user_version"));
    SDM_RETURN_IF_ERROR(
        CheckVersion(path_.string(), sqlite3_column_int64(version.get(), 0), kLogVersion));
    sqlite3_reset(version.get());

    const uint64_t saved = position;
    SDM_ASSIGN_OR_RETURN(
        const Statement select,
        Prepare(absl::StrCat("SELECT position, version, request_id, digest, change, checksum "
                             "FROM log WHERE position > ",
                             position, " ORDER BY position")));
    sqlite3_stmt* row = select.get();
    int result = SQLITE_OK;
    while ((result = sqlite3_step(row)) == SQLITE_ROW) {
      const LogRecord record{.position = static_cast<uint64_t>(sqlite3_column_int64(row, 0)),
                             .version = static_cast<uint32_t>(sqlite3_column_int64(row, 1)),
                             .request_id = BlobAt(row, 2),
                             .digest = static_cast<uint64_t>(sqlite3_column_int64(row, 3)),
                             .change = BlobAt(row, 4)};
      if (record.position != ++position ||
          ChecksumOf(record) != static_cast<uint64_t>(sqlite3_column_int64(row, 5))) {
        return Damaged(absl::StrCat("record ", position, " is missing or altered"));
      }
      SDM_RETURN_IF_ERROR(visit(record));
    }
    SDM_RETURN_IF_ERROR(Check(result));
    // SQLite takes a damaged WAL frame for the end of the log. Only the mark can tell.
    if (position < acknowledged_) {
      return Damaged(absl::StrCat("it ends at record ", position, ", but ", acknowledged_,
                                  " was acknowledged"));
    }
    // A crash between a snapshot and the end of its trim leaves records, which may hold erased
    // data.
    SDM_ASSIGN_OR_RETURN(const bool untrimmed, HasRecordsUpTo(saved));
    // Otherwise all that was replayed is durable, and the syncs can wait for the next change.
    if (untrimmed || position > acknowledged_ || (position == saved && WalBytes() > 0)) {
      SDM_RETURN_IF_ERROR(Settle());
    }
    if (position > acknowledged_) SDM_RETURN_IF_ERROR(Acknowledge(position));
    const absl::Status trimmed = untrimmed ? DropUpTo(saved) : absl::OkStatus();
    return absl::IsResourceExhausted(trimmed) ? absl::OkStatus() : trimmed;
  }

  absl::Status Trim(uint64_t position) {
    SDM_RETURN_IF_ERROR(Reconnect());
    return DropUpTo(position);
  }

  bool is_open() const { return database_ != nullptr; }
  void ReleaseCache() { sqlite3_db_release_memory(database_.get()); }

  void Close() {
    insert_ = nullptr;
    database_ = nullptr;
    mark_ = nullptr;
  }

 private:
  using Statement = std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)>;

  absl::Status CheckFiles() {
    SDM_ASSIGN_OR_RETURN(mark_, File::Open(mark_path_, O_RDWR));
    Mark mark{};
    SDM_RETURN_IF_ERROR(mark_->Read({reinterpret_cast<char*>(&mark), sizeof mark}));
    if (mark[1] != Checksum({BytesOf(mark[0])})) {
      return absl::DataLossError(absl::StrCat(mark_path_.string(), " is damaged"));
    }
    acknowledged_ = mark[0];
    // Beside an empty database, SQLite would delete the WAL.
    SDM_ASSIGN_OR_RETURN(const auto database, File::Open(path_, O_RDONLY));
    SDM_ASSIGN_OR_RETURN(const uint64_t size, database->Size());
    return size == 0 ? Damaged("it is empty") : absl::OkStatus();
  }

  absl::StatusOr<bool> HasRecordsUpTo(uint64_t position) {
    SDM_ASSIGN_OR_RETURN(const Statement found,
                         FirstRow(absl::StrCat(
                             "SELECT EXISTS(SELECT 1 FROM log WHERE position <= ", position, ")")));
    return sqlite3_column_int(found.get(), 0) != 0;
  }

  // The few records that stay move to fresh pages. DELETE would leave pieces of the others between
  // them, and those may be data that has been erased.
  absl::Status DropUpTo(uint64_t position) {
    return RollBackUnless(
        Execute(absl::StrCat("BEGIN; CREATE TABLE kept", kColumns,
                             "INSERT INTO kept SELECT * FROM log WHERE position > ", position,
                             "; DROP TABLE log; ALTER TABLE kept RENAME TO log; COMMIT; PRAGMA "
                             "wal_checkpoint(TRUNCATE)")));
  }

  absl::Status Reconnect() {
    if (database_ != nullptr) return absl::OkStatus();
    // A new connection reads the whole WAL, and never starts it over by itself.
    constexpr uint64_t kLongWalBytes = 256 << 10;
    absl::Status status = [&]() -> absl::Status {
      SDM_ASSIGN_OR_RETURN(mark_, File::Open(mark_path_, O_RDWR));
      SDM_RETURN_IF_ERROR(Connect(0));
      return settled_ && WalBytes() < kLongWalBytes ? absl::OkStatus() : Settle();
    }();
    if (!status.ok()) database_ = nullptr;
    return status;
  }

  uint64_t WalBytes() const {
    std::error_code unknown;  // The size is then the largest.
    return fs::file_size(fs::path(path_) += "-wal", unknown);
  }

  absl::Status Connect(int flags) {
    sqlite3* database = nullptr;
    const int result = sqlite3_open_v2(
        path_.c_str(), &database, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX | flags, nullptr);
    database_.reset(database);
    SDM_RETURN_IF_ERROR(Check(result));
    SDM_RETURN_IF_ERROR(
        Check(sqlite3_db_config(database, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, nullptr)));
    // An exclusive lock does without the shared-memory file. Freed pages are cut off the file, so
    // secure_delete need only clear those that are used again.
    return Execute(
        "PRAGMA locking_mode = EXCLUSIVE; PRAGMA synchronous = FULL; PRAGMA cache_size = 32;"
        "PRAGMA secure_delete = FAST; PRAGMA temp_store = MEMORY; PRAGMA cell_size_check = ON");
  }

  absl::Status Commit(std::span<const LogRecord> records) {
    if (insert_ == nullptr) {
      SDM_ASSIGN_OR_RETURN(insert_, Prepare("INSERT INTO log VALUES (?, ?, ?, ?, ?, ?)"));
    }
    SDM_RETURN_IF_ERROR(Execute("BEGIN"));
    for (const LogRecord& record : records) {
      sqlite3_stmt* row = insert_.get();
      sqlite3_bind_int64(row, 1, static_cast<int64_t>(record.position));
      sqlite3_bind_int64(row, 2, record.version);
      sqlite3_bind_blob64(row, 3, record.request_id.data(), record.request_id.size(),
                          SQLITE_STATIC);
      sqlite3_bind_int64(row, 4, static_cast<int64_t>(record.digest));
      sqlite3_bind_blob64(row, 5, record.change.data(), record.change.size(), SQLITE_STATIC);
      sqlite3_bind_int64(row, 6, static_cast<int64_t>(ChecksumOf(record)));
      sqlite3_step(row);
      SDM_RETURN_IF_ERROR(Check(sqlite3_reset(row)));  // Repeats the step's error.
    }
    return Execute("COMMIT");
  }

  // After a crash or a failed sync, the end of the WAL may be in the page cache alone, and after
  // the latter no sync will write it. But a retry of what was replayed is acknowledged, and new
  // commits build on it. A checkpoint writes it anew. A full disk must not prevent reads, though.
  absl::Status Settle() {
    const absl::Status copied = Execute("PRAGMA wal_checkpoint(TRUNCATE)");
    if (!absl::IsResourceExhausted(copied)) SDM_RETURN_IF_ERROR(copied);
    SDM_ASSIGN_OR_RETURN(const auto wal, File::Open(fs::path(path_) += "-wal", O_RDONLY));
    SDM_RETURN_IF_ERROR(wal->Sync());
    // SQLite may just have created the WAL, and it ignores a failure of this sync.
    SDM_RETURN_IF_ERROR(SyncFolder(path_.parent_path()));
    settled_ = true;
    return absl::OkStatus();
  }

  // Not synced: after a power loss an older mark is still a true one.
  absl::Status Acknowledge(uint64_t position) {
    return mark_->Overwrite(BytesOf(Mark{position, Checksum({BytesOf(position)})}));
  }

  absl::Status RollBackUnless(absl::Status committed) {
    if (!committed.ok() && sqlite3_get_autocommit(database_.get()) == 0) {
      SDM_RETURN_IF_ERROR(Execute("ROLLBACK"));
    }
    return committed;
  }

  absl::Status Execute(const std::string& sql) {
    return Check(sqlite3_exec(database_.get(), sql.c_str(), nullptr, nullptr, nullptr));
  }

  absl::StatusOr<Statement> Prepare(const std::string& sql) {
    sqlite3_stmt* statement = nullptr;
    SDM_RETURN_IF_ERROR(
        Check(sqlite3_prepare_v2(database_.get(), sql.c_str(), -1, &statement, nullptr)));
    return Statement(statement, sqlite3_finalize);
  }

  absl::StatusOr<Statement> FirstRow(const std::string& sql) {
    SDM_ASSIGN_OR_RETURN(Statement statement, Prepare(sql));
    SDM_RETURN_IF_ERROR(Check(sqlite3_step(statement.get())));
    return statement;
  }

  absl::Status Check(int result) const {
    switch (result) {
      case SQLITE_OK:
      case SQLITE_ROW:
      case SQLITE_DONE:
        return absl::OkStatus();
      case SQLITE_FULL:
        return FileError("write", path_, ENOSPC);
      case SQLITE_CANTOPEN:
        return FileError("open", path_, sqlite3_system_errno(database_.get()));
      case SQLITE_CORRUPT:
      case SQLITE_NOTADB:
      case SQLITE_ERROR:  // Our SQL is fixed, so the schema must have changed.
        return Damaged(sqlite3_errstr(result));
      default:
        if (WriteHitQuota(database_.get())) return FileError("write", path_, EDQUOT);
        return absl::InternalError(absl::StrCat(path_.string(), ": ", sqlite3_errstr(result)));
    }
  }

  absl::Status Damaged(absl::string_view how) const {
    return absl::DataLossError(absl::StrCat("the log ", path_.string(), " is damaged: ", how));
  }

  const fs::path path_;
  const fs::path mark_path_;
  bool settled_ = false;
  std::unique_ptr<File> mark_;
  uint64_t acknowledged_ = 0;  // As found by Replay.
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> database_{nullptr, sqlite3_close};
  Statement insert_{nullptr, sqlite3_finalize};
};

// Adds the lock, and decides when the files are open.
class SqliteLog final : public Log {
 public:
  explicit SqliteLog(const fs::path& folder) : database_(folder) {}
  ~SqliteLog() override { Close(); }

  absl::Status Create(uint64_t position) override {
    return Use(/*expect_more=*/true, &Database::Create, position);
  }
  absl::Status Append(std::span<const LogRecord> records) override {
    return Use(/*expect_more=*/true, &Database::Append, records);
  }
  absl::Status Replay(uint64_t position, Visit visit) override {
    return Use(/*expect_more=*/false, &Database::Replay, position, visit);
  }
  absl::Status Trim(uint64_t position) override {
    return Use(/*expect_more=*/false, &Database::Trim, position);
  }

  void CloseFiles() override {
    const MutexLock lock(mutex_);
    Close();
  }

  void CloseFilesIfIdle() override {
    if (!mutex_.try_lock()) return;
    if (!std::exchange(used_, false)) Close();
    mutex_.unlock();
  }

 private:
  absl::Status Use(bool expect_more, auto method, auto... arguments) {
    const MutexLock lock(mutex_);
    const bool had_slot = std::exchange(has_slot_, true);
    if (!had_slot) DescriptorSlots::Get().Take();
    used_ = true;
    absl::Status status = (database_.*method)(arguments...);
    if ((expect_more || had_slot) && database_.is_open() && !DescriptorSlots::Get().AreScarce()) {
      database_.ReleaseCache();
    } else {
      Close();
    }
    return status;
  }

  void Close() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    database_.Close();
    if (std::exchange(has_slot_, false)) DescriptorSlots::Get().Free();
  }

  Mutex mutex_;
  Database database_ ABSL_GUARDED_BY(mutex_);
  bool has_slot_ ABSL_GUARDED_BY(mutex_) = false;
  bool used_ ABSL_GUARDED_BY(mutex_) = false;
};

}  // namespace

std::unique_ptr<Log> NewSqliteLog(const fs::path& folder) {
  return std::make_unique<SqliteLog>(folder);
}

}  // namespace sdm::server
