#pragma once

#include <deque>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "common/mutex.h"
#include "common/status_macros.h"
#include "server/storage/log.h"

namespace sdm::server {

// Logs in RAM. Like files, their records outlive the Log that wrote them. Thread-safe.
class FakeDisk {
 public:
  std::unique_ptr<Log> NewLog(const std::filesystem::path& folder) {
    // A folder may be renamed from NAME.tmp to NAME.
    return std::make_unique<FakeLog>(*this, folder.stem());
  }

  // The changes that the log in `folder` holds.
  std::vector<std::string> Changes(const std::filesystem::path& folder) {
    std::vector<std::string> changes;
    const MutexLock lock(mutex_);
    for (const Record& record : logs_[folder.stem()]) changes.push_back(record.change);
    return changes;
  }

  // If set, these are asked first, and an error is the call's result. Set them while no call runs.
  std::function<absl::Status(std::span<const LogRecord>)> before_append;
  std::function<absl::Status(uint64_t position)> before_trim;
  // The result of an append that has kept its records.
  std::function<absl::Status()> after_append;

 private:
  struct Record {
    uint64_t position;
    uint32_t version;
    std::string request_id;
    uint64_t digest;
    std::string change;
  };

  class FakeLog final : public Log {
   public:
    FakeLog(FakeDisk& disk, std::string name) : disk_(disk), name_(std::move(name)) {}

    absl::Status Create(uint64_t /*position*/) override { return absl::OkStatus(); }

    absl::Status Append(std::span<const LogRecord> records) override {
      if (disk_.before_append) SDM_RETURN_IF_ERROR(disk_.before_append(records));
      const MutexLock lock(disk_.mutex_);
      for (const auto& [position, version, id, digest, change] : records) {
        disk_.logs_[name_].push_back(
            {position, version, std::string(id), digest, std::string(change)});
      }
      return disk_.after_append ? disk_.after_append() : absl::OkStatus();
    }

    absl::Status Replay(uint64_t after, Visit visit) override {
      disk_.mutex_.lock();
      const std::deque<Record> records = disk_.logs_[name_];
      disk_.mutex_.unlock();
      for (uint64_t next = after + 1;
           const auto& [position, version, id, digest, change] : records) {
        if (position <= after) continue;
        if (position != next++) return absl::DataLossError("a record is missing");
        SDM_RETURN_IF_ERROR(visit({position, version, id, digest, change}));
      }
      return absl::OkStatus();
    }

    absl::Status Trim(uint64_t position) override {
      if (disk_.before_trim) SDM_RETURN_IF_ERROR(disk_.before_trim(position));
      const MutexLock lock(disk_.mutex_);
      std::erase_if(disk_.logs_[name_],
                    [&](const Record& old) { return old.position <= position; });
      return absl::OkStatus();
    }

   private:
    FakeDisk& disk_;
    const std::string name_;
  };

  Mutex mutex_;
  std::map<std::string, std::deque<Record>> logs_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace sdm::server
