#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "server/storage/file.h"

namespace sdm::server {

// The folder that holds all of a server's state. It is locked for as long as this lives.
class DataDirectory {
 public:
  // Creates the folder if need be, and makes it private to its owner.
  static absl::StatusOr<DataDirectory> Lock(const std::filesystem::path& path);

  const std::filesystem::path& root() const { return root_; }
  std::filesystem::path catalogue() const { return root_ / "catalogue"; }
  std::filesystem::path memories() const { return root_ / "memories"; }
  static std::filesystem::path SnapshotIn(const std::filesystem::path& folder) {
    return folder / "snapshot";
  }

  // The ids of the memories that have a folder.
  absl::StatusOr<std::vector<std::string>> MemoryIds() const;

  // A memory's folder is marked while a create, replace or delete may leave it outside the
  // catalogue. Only marked folders are ever cleared away, so a catalogue that is out of date costs
  // no data.
  absl::Status MarkUnsettled(const std::string& id) const;
  void MarkSettled(const std::string& id) const;
  bool IsLeftover(const std::string& id) const;
  void RemoveMemory(const std::string& id) const;

  // A renamed memory's folder notes its name, which its snapshot may not have yet. Only the
  // rebuilding of a lost catalogue reads it. Empty if there is no note.
  absl::Status NoteName(const std::string& id, absl::string_view name) const;
  std::string NotedName(const std::string& id) const;

  // A little disk space, held back so that a delete can still be logged when the disk is full.
  void HoldSpareSpace() const;
  void ReleaseSpareSpace() const;

 private:
  DataDirectory(std::filesystem::path root, std::unique_ptr<File> lock)
      : root_(std::move(root)), lock_(std::move(lock)) {}

  std::filesystem::path root_;
  std::unique_ptr<File> lock_;
};

}  // namespace sdm::server
