#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "core/base/state_io.h"
#include "core/continuous/sequence/sequence_memory.h"
#include "core/table/encoding/labels.h"
#include "internal/binary.pb.h"
#include "internal/snapshot.pb.h"
#include "internal/table.pb.h"
#include "sdm/v1/sequence_service.pb.h"

// Reads what sdm 0.1 stored. Its headers and settings are numbers in a fixed order, and a change is
// the bare request. The bulk arrays that follow the settings have not changed.
namespace sdm::server::version_1 {

// These leave the checks of what they read to the caller. After an error in `in`, it means nothing.
stored::Identity ReadIdentity(StateReader& in);
stored::SnapshotHeader ReadHeader(StateReader& in);
stored::BinarySettings ReadBinarySettings(StateReader& in);
ContinuousConfig ReadContinuousConfig(StateReader& in);
v1::TableConfig ReadTableConfig(StateReader& in);
// Its settings lie among its arrays. Those that the core does not keep go into `config`.
absl::StatusOr<SequenceMemory> LoadSequence(StateReader& in, ThreadPool& pool,
                                            v1::SequenceConfig& config);

// Each gives the message that is logged now for the same change.
absl::StatusOr<std::string> UpgradeCatalogueChange(absl::string_view change);
absl::StatusOr<std::string> UpgradeBinaryChange(absl::string_view change, bool of_part);
absl::StatusOr<std::string> UpgradeContinuousChange(absl::string_view change);
absl::StatusOr<std::string> UpgradeSequenceChange(absl::string_view change);
// `settings` and `labels` are the memory's before the change.
absl::StatusOr<std::string> UpgradeTableChange(absl::string_view change,
                                               const stored::TableSettings& settings,
                                               table::Labels labels);

// The outcomes of the other kinds were messages already.
std::string UpgradeCatalogueOutcome(absl::string_view outcome);

}  // namespace sdm::server::version_1
