#pragma once

#include <span>

#include "absl/status/statusor.h"
#include "core/binary/inspection.h"
#include "core/binary/recall.h"
#include "sdm/v1/binary_service.pb.h"

// Between the API's messages and the core's types.
namespace sdm::server {

absl::StatusOr<BinaryOptions> ToOptions(const v1::BinaryConfig& message);

// A memory's settings, with every default filled in.
v1::BinaryConfig ToMessage(const BinaryConfig& config);
absl::StatusOr<BinaryConfig> FromMessage(const v1::BinaryConfig& message);

// Fills in all but `out.memory`.
void DescribeConfig(const BinaryConfig& config, v1::BinaryMemory& out);

// The result refers to the request's mask.
absl::StatusOr<RecallOptions> ToRecallOptions(const v1::ReadRequest& request,
                                              const BinaryConfig& config);

void DescribeRecall(std::span<const Recollection> results, bool with_selected,
                    v1::ReadResponse& out);

void DescribeStats(const BinaryStats& stats, const BinaryConfig& config,
                   v1::GetBinaryStatsResponse& out);

}  // namespace sdm::server
