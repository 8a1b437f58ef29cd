#pragma once

#include <span>

#include "absl/status/statusor.h"
#include "server/binary/location_set.h"

// Between the API's messages and the core's types.
namespace sdm::server {

// The settings for a create with so many different `patterns`. A memory grows unless something in
// them describes a fixed one.
absl::StatusOr<BinaryConfig> ResolveConfig(const v1::BinaryConfig& asked, uint64_t patterns);

// A memory's settings, with every default filled in.
v1::BinaryConfig ToMessage(const BinaryConfig& config);
absl::StatusOr<BinaryConfig> FromMessage(const v1::BinaryConfig& message);

// What a call may write, so that it holds the memory for about a second at most. A log may have
// longer changes, up to BinaryConfig::MaxWriteRows.
uint32_t MaxRowsPerWrite(const BinaryConfig& config);

v1::BinaryExportHeader ExportHeader(const BinaryConfig& config, const LocationSummary& summary);
WriteTotals TotalsIn(const v1::BinaryExportHeader& header);

// The result refers to the request.
absl::StatusOr<WriteBatch> ToBatch(const v1::WriteRequest& request, const BinaryConfig& config);

// Fills in all but `out.memory`.
void DescribeConfig(const BinaryConfig& config, v1::BinaryMemory& out);

// The result refers to the request's mask.
absl::StatusOr<RecallOptions> ToRecallOptions(const v1::ReadRequest& request,
                                              const BinaryConfig& config);

// The same options, as a read without rows.
v1::ReadRequest ToRequest(const TallyOptions& options);

void DescribeRecall(std::span<const Recollection> results, bool with_selected,
                    v1::ReadResponse& out);

void DescribeStats(const LocationSummary& summary, const BinaryConfig& config,
                   v1::GetBinaryStatsResponse& out);

}  // namespace sdm::server
