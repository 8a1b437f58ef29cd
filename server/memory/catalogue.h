#pragma once

#include <map>
#include <memory>
#include <string>

#include "server/memory/local_memory.h"
#include "server/storage/data_directory.h"

namespace sdm::server {

// Which memories exist. It is a model like any other, so its changes are logged, replayed and
// recognised as repeats by the same code as writes. The outcome of each is the saved Identity.
class Catalogue final : public Model {
 public:
  // Opens the directory's catalogue. If there is none, makes one that lists the memories found.
  static absl::StatusOr<std::shared_ptr<LocalMemory>> Open(const DataDirectory& directory,
                                                           const Host& host, Budget& budget);

  // The change that does both or neither. One of them may be missing.
  static std::string Change(const std::optional<Identity>& removed,
                            const std::optional<Identity>& added);
  static Identity ParseOutcome(absl::string_view outcome);

  const std::map<std::string, Identity>& by_name() const { return by_name_; }

  absl::StatusOr<std::string> Upgrade(absl::string_view change, uint32_t version) const override;
  absl::StatusOr<PreparedChange> Prepare(absl::string_view change, uint64_t rows_ahead) override;
  size_t Bytes() const override;
  std::function<void()> BeginSave(StateWriter& out) override;
  static absl::StatusOr<std::unique_ptr<Model>> Load(StateReader& in, uint32_t version,
                                                     ThreadPool& pool);

 private:
  // Does both or neither. One of them may be null.
  absl::StatusOr<std::string> Apply(const stored::Identity* remove, const stored::Identity* add);

  std::map<std::string, Identity> by_name_;
};

absl::Status NameTakenError(absl::string_view name);
absl::Status NoSuchMemoryError(absl::string_view name);

}  // namespace sdm::server
