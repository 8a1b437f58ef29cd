#include "server/storage/data_directory.h"

#include <fcntl.h>

#include "absl/strings/str_cat.h"
#include "common/status_macros.h"

namespace sdm::server {

namespace {

namespace fs = std::filesystem;

constexpr char kUnsettledMark[] = "unsettled";
constexpr char kNameFile[] = "name";
constexpr char kSpareFile[] = "spare";
constexpr size_t kSpareBytes = 64 << 10;

}  // namespace

absl::StatusOr<DataDirectory> DataDirectory::Lock(const fs::path& path) {
  std::error_code error;
  fs::path root = fs::absolute(path, error).lexically_normal();
  if (error) return FileError("find", path, error.value());
  if (!root.has_filename()) root = root.parent_path();
  SDM_RETURN_IF_ERROR(CreateFolder(root));

  SDM_ASSIGN_OR_RETURN(auto lock, File::Open(root / "lock", O_RDWR | O_CREAT));
  SDM_ASSIGN_OR_RETURN(const bool locked, lock->TryLock());
  if (!locked) {
    return absl::FailedPreconditionError(
        absl::StrCat("the data directory ", root.string(),
                     " is locked by another sdm-server; stop that one, "
                     "or choose another --data-dir"));
  }
  // A folder that is meant to be shared, such as /tmp or a volume that is not ours, stays as it
  // is. All that we put in it is private either way.
  if ((fs::status(root, error).permissions() & fs::perms::sticky_bit) == fs::perms::none) {
    fs::permissions(root, fs::perms::owner_all, error);
  }
  DataDirectory directory(root, std::move(lock));
  SDM_RETURN_IF_ERROR(CreateFolder(directory.memories()));
  // An earlier start may have created any of these, and ended before their sync. Those above the
  // root that we cannot sync are not of our making.
  SDM_RETURN_IF_ERROR(SyncFolder(root));
  for (fs::path folder = root; folder.has_relative_path(); folder = folder.parent_path()) {
    SyncFolder(folder.parent_path()).IgnoreError();
  }
  directory.HoldSpareSpace();
  return directory;
}

absl::StatusOr<std::vector<std::string>> DataDirectory::MemoryIds() const {
  std::vector<std::string> ids;
  std::error_code error;
  for (fs::directory_iterator entry(memories(), error), end; entry != end; entry.increment(error)) {
    const std::string name = entry->path().filename();
    if (name.size() == 32 && name.find_first_not_of("0123456789abcdef") == std::string::npos) {
      ids.push_back(name);
    }
  }
  if (error) return FileError("list", memories(), error.value());
  return ids;
}

absl::Status DataDirectory::MarkUnsettled(const std::string& id) const {
  SDM_RETURN_IF_ERROR(CreateFolder(memories() / id));
  SDM_RETURN_IF_ERROR(File::Open(memories() / id / kUnsettledMark, O_WRONLY | O_CREAT).status());
  return SyncFolder(memories() / id);
}

void DataDirectory::MarkSettled(const std::string& id) const {
  Discard(memories() / id / kUnsettledMark);
}

bool DataDirectory::IsLeftover(const std::string& id) const {
  std::error_code error;
  return fs::exists(memories() / id / kUnsettledMark, error) ||
         (!fs::exists(SnapshotIn(memories() / id), error) && !error);
}

void DataDirectory::RemoveMemory(const std::string& id) const {
  Discard(SnapshotIn(memories() / id));  // First, since the mark may go at any point after.
  Discard(memories() / id);
}

absl::Status DataDirectory::NoteName(const std::string& id, absl::string_view name) const {
  return ReplaceFile(memories() / id / kNameFile,
                     [&](ByteSink& file) { return file.Append(name); });
}

std::string DataDirectory::NotedName(const std::string& id) const {
  return ReadTextFile(memories() / id / kNameFile).value_or("");
}

void DataDirectory::HoldSpareSpace() const {
  if (const auto file = File::Open(root_ / kSpareFile, O_WRONLY | O_CREAT); file.ok()) {
    (*file)->Overwrite(std::string(kSpareBytes, '\0')).IgnoreError();
  }
}

void DataDirectory::ReleaseSpareSpace() const { Discard(root_ / kSpareFile); }

}  // namespace sdm::server
