#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "core/base/state_io.h"
#include "core/base/thread_pool.h"

namespace sdm::server {

// A change that has passed its checks and waits for its place in the log.
struct PreparedChange {
  uint64_t rows = 0;
  // The most that applying it can add to Model::Bytes().
  size_t growth_bytes = 0;
  // It only removes data. A full budget does not refuse it, and the data soon leaves the disk too.
  bool erases = false;
  // Makes the change and returns its outcome, a small serialized message. It must depend on the
  // model and the change alone, because recovery replays it. It may refuse a change that one ahead
  // of it has made invalid, and then leaves the model as it was.
  std::function<absl::StatusOr<std::string>()> apply;
};

// What is amiss with a model's content, if anything. sdm.v1.Memory.Health has the meanings.
enum class Condition { kSound, kOverloaded, kLosingWrites };

// One figure of how well a model predicts, such as its "accuracy".
struct ScoreFigure {
  const char* measure;
  bool is_recent;  // Otherwise it is over the model's life.
  double value;
};

// All that the registry, the log, snapshots and the admin calls know of a kind of memory.
//
// A model takes no locks. Its host runs `apply` alone, and runs Prepare and BeginSave beside
// readers but never beside `apply` or each other.
class Model {
 public:
  virtual ~Model() = default;

  // Rewrites a change that an older `version` of the kind logged as one for Prepare.
  virtual absl::StatusOr<std::string> Upgrade(absl::string_view change, uint32_t version) const = 0;

  // Parses and checks `change`, a message of proto/internal. `rows_ahead` rows are prepared but not
  // applied yet. A change that is refused here with rows ahead of it is prepared again once they
  // have been applied. `change` stays valid until `apply` has run.
  virtual absl::StatusOr<PreparedChange> Prepare(absl::string_view change, uint64_t rows_ahead) = 0;

  // The RAM that the model takes when all of it is in use.
  virtual size_t Bytes() const = 0;

  // How full it is, as a share of its capacity, for a kind that has one.
  virtual std::optional<double> Fullness() const { return std::nullopt; }
  // It is asked after every change, so it must be cheap.
  virtual Condition Diagnose() const { return Condition::kSound; }

  // For a kind that scores itself as it learns. Cheap, for the same reason.
  virtual std::vector<ScoreFigure> Scores() const { return {}; }

  // Starts to write the present state to `out` and returns the rest of that work, which the host
  // runs once, while changes go on. Changes wait for what is written here, but `out` does not wait
  // for the disk meanwhile, so there is no need to copy the state first.
  virtual std::function<void()> BeginSave(StateWriter& out) = 0;
};

// One kind of memory. Each is a constant that lives as long as the program.
struct Kind {
  absl::string_view name;
  // Of the saved state, and of the rule that applies a change. Snapshots and log records carry it.
  uint32_t version;
  // Reads what Model::BeginSave wrote in that version or any earlier one.
  absl::StatusOr<std::unique_ptr<Model>> (*load)(StateReader& in, uint32_t version,
                                                 ThreadPool& pool);
  // Rewrites an outcome that an older version saved. Null where they are all alike.
  std::string (*upgrade_outcome)(absl::string_view outcome, uint32_t version) = nullptr;
};

}  // namespace sdm::server
