#include <algorithm>

#include "absl/strings/str_cat.h"
#include "common/binary_limits.h"
#include "common/defaults.h"
#include "internal/binary.pb.h"
#include "server/binary/binary_messages.h"
#include "server/binary/binary_model.h"
#include "server/rpc/kind_routes.h"

// The routes that read and change a binary memory, whether it is whole or split.
namespace sdm::server {
namespace {

using Binary = TypedMemory<BinaryModel>;

// Gives `read` all the memory's locations, and returns the position in the log at which it saw
// them. If it fails it may run again, so it should set its results last.
absl::StatusOr<uint64_t> ReadLocations(Call& call, const Binary& memory,
                                       const LocationReader& read) {
  if (const auto model = memory.Read(); model->whole() != nullptr) {
    SDM_RETURN_IF_ERROR(read(*model->whole()));
    return model.position();
  }
  return call.registry().ReadAllParts(*memory.hosted, call.cancelled(), read);
}

// Before any work, refuses a read whose reply could not be sent, and reserves the RAM for any
// other.
absl::Status ReserveForRead(Call& call, const BinaryModel& model, size_t rows,
                            const RecallOptions& options) {
  const BinaryConfig& config = model.config();
  constexpr size_t kMatchBytes = 16;
  size_t row_bytes = PackedBytes(config.data_bits);
  row_bytes += options.matches * (row_bytes + kMatchBytes);
  if (options.with_sums) row_bytes += config.data_bits * sizeof(double);
  if (options.with_probabilities) row_bytes += config.data_bits * sizeof(double);
  size_t max_rows = kMaxMessageBytes / row_bytes;
  if (options.with_selected) max_rows = std::min<size_t>(max_rows, config.MaxWriteRows());
  if (rows > max_rows) {
    return absl::InvalidArgumentError(
        absl::StrCat("the reply to ", rows, " rows would pass the limit of ", kMaxMessageBytes,
                     " bytes; read fewer than ", max_rows, " in one call"));
  }
  // A reply stands three times: as results, as a message and as bytes.
  const size_t key_bytes =
      config.grows() ? std::min(kMaxMessageBytes, rows * (options.matches + 1) * kMaxKeyBytes) : 0;
  return call.Reserve(3 * rows * row_bytes + 2 * key_bytes +
                      RecallScratchBytes(config, model.expected_selected(), rows, options));
}

absl::Status Read(Call& call, const v1::ReadRequest& request, v1::ReadResponse& response) {
  SDM_ASSIGN_OR_RETURN(const Binary memory, Find<BinaryModel>(call, request));
  const BinaryModel& model = *memory.Read();  // For its settings alone.
  const BinaryConfig& config = model.config();
  SDM_ASSIGN_OR_RETURN(const PackedRows cues,
                       PackedRows::Check(request.addresses(), config.address_bits, "addresses"));
  SDM_ASSIGN_OR_RETURN(const RecallOptions options, ToRecallOptions(request, config));
  SDM_RETURN_IF_ERROR(CheckRead(config, cues, options));
  SDM_RETURN_IF_ERROR(ReserveForRead(call, model, cues.size(), options));
  const auto read_some = [&](size_t first, size_t count, const IsCancelled& cancelled) {
    RecallOptions for_these = options;
    if (options.mask.size() > 1) for_these.mask = options.mask.Slice(first, count);
    const auto read = [&](const LocationSet& locations) {
      return locations.Read(cues.Slice(first, count), for_these, cancelled, response);
    };
    return ReadLocations(call, memory, read).status();
  };
  return ReadInTurns(call, *memory.hosted, cues.size(), read_some);
}

void ReadBack(Call& call, const v1::WriteRequest& write, const WriteBatch& batch,
              v1::WriteResponse& response) {
  constexpr size_t kMostRows = 16;
  const size_t count = std::min(batch.size(), kMostRows);
  const auto row_of = [&](size_t sample) { return sample * batch.size() / count; };
  v1::ReadRequest request;
  request.set_name(write.name());
  request.set_memory_id(write.memory_id());
  for (size_t i = 0; i < count; ++i)
    absl::StrAppend(request.mutable_addresses(), AsText(batch.addresses[row_of(i)]));
  v1::ReadResponse answers;
  // The write stands even if this fails, and `checked_rows` says that it did.
  if (!Read(call, request, answers).ok()) return;
  const absl::StatusOr<PackedRows> data = PackedRows::Check(answers.data(), batch.data.width(), "");
  if (!data.ok() || data->size() != count) return;
  response.set_checked_rows(count);
  for (size_t i = 0; i < count; ++i) {
    // A row that selected nothing is reported already.
    const bool is_wrong = answers.written_locations(static_cast<int>(i)) > 0 &&
                          AsText((*data)[i]) != AsText(batch.data[row_of(i)]);
    response.set_misread_rows(response.misread_rows() + (is_wrong ? 1 : 0));
  }
}

absl::Status Write(Call& call, const v1::WriteRequest& request, v1::WriteResponse& response) {
  SDM_ASSIGN_OR_RETURN(const Binary memory, Find<BinaryModel>(call, request));
  const BinaryModel& model = *memory.Read();  // For its settings alone.
  const BinaryConfig& config = model.config();
  const size_t rows = std::min<size_t>(
      request.addresses().size() / PackedBytes(config.address_bits), model.max_rows_per_write());
  // The plan has each row's selected locations, and its data at a byte a bit.
  if (!config.grows())
    SDM_RETURN_IF_ERROR(
        call.Reserve(rows * (sizeof(uint32_t) * model.expected_selected() + config.data_bits)));
  stored::BinaryChange change;
  *change.mutable_write() = WithoutNames(request);
  change.mutable_write()->clear_read_back();
  const absl::StatusOr<WriteBatch> batch = ToBatch(change.write(), config);
  const absl::Status checked =
      batch.ok() ? batch->Check(config, model.max_rows_per_write(), 0).status() : absl::OkStatus();
  SDM_RETURN_IF_ERROR(call.Change(*memory.hosted, {request.request_id(), DigestOf(change.write())},
                                  change, response, checked));
  // An evolving memory is meant to overflow.
  if (request.read_back() && batch.ok() && !config.grows() && !config.evolve)
    ReadBack(call, request, *batch, response);
  return absl::OkStatus();
}

absl::Status Erase(Call& call, const v1::EraseRequest& request, v1::EraseResponse& response) {
  stored::BinaryChange change;
  *change.mutable_erase() = WithoutNames(request);
  // The digest is of the whole change, so that an erase cannot pass for a repeat of a write.
  return Change<BinaryModel>(call, request, DigestOf(change), change, response);
}

absl::Status GetBinaryStats(Call& call, const v1::GetBinaryStatsRequest& request,
                            v1::GetBinaryStatsResponse& response) {
  SDM_ASSIGN_OR_RETURN(const Binary memory, Find<BinaryModel>(call, request));
  const BinaryConfig config = memory.Read()->config();
  const auto measure = [&](const LocationSet& locations) {
    SDM_ASSIGN_OR_RETURN(const LocationSummary summary, locations.Summarize());
    DescribeStats(summary, config, response);
    return absl::OkStatus();
  };
  SDM_RETURN_IF_ERROR(ReadLocations(call, memory, measure).status());
  return Describe(call, memory, *response.mutable_binary_memory());
}

absl::Status ListInformativeLocations(Call& call,
                                      const v1::ListInformativeLocationsRequest& request,
                                      v1::ListInformativeLocationsResponse& response) {
  SDM_ASSIGN_OR_RETURN(const Binary memory, Find<BinaryModel>(call, request));
  const auto list = [&](const LocationSet& locations) {
    v1::ListInformativeLocationsRequest completed = request;
    if (!request.has_min_writes()) {
      // Half the mean of the written locations, since a single write always looks certain.
      SDM_ASSIGN_OR_RETURN(const LocationSummary summary, locations.Summarize());
      completed.set_min_writes(static_cast<uint64_t>(
          summary.usage.writes / std::max(1.0, summary.usage.used_locations) / 2));
    }
    SDM_ASSIGN_OR_RETURN(response, locations.ListInformative(completed));
    return absl::OkStatus();
  };
  return ReadLocations(call, memory, list).status();
}

absl::Status ExportBinaryMemory(Call& call, const v1::ExportBinaryMemoryRequest& request,
                                v1::ExportBinaryMemoryResponse& part) {
  SDM_ASSIGN_OR_RETURN(Binary found, Find<BinaryModel>(call, request));
  const BinaryConfig config = found.Read()->config();
  LocationSummary summary;
  uint32_t first = 0;
  const auto read = [&](const LocationSet& locations) {
    if (first == 0) {
      SDM_ASSIGN_OR_RETURN(summary, locations.Summarize());
    }
    SDM_ASSIGN_OR_RETURN(part, locations.Export(first, summary.usage.counter_bytes));
    if (first == 0) *part.mutable_header() = ExportHeader(config, summary);
    return absl::OkStatus();
  };
  const auto fill = [&](const Binary& memory) -> absl::StatusOr<FilledPart> {
    SDM_ASSIGN_OR_RETURN(const uint64_t position, ReadLocations(call, memory, read));
    first += part.writes_size();
    return FilledPart{position, first == summary.locations};
  };
  return SendParts(call, std::move(found), part, fill);
}

}  // namespace

void AddBinaryRoutes(Routes& routes) {
  AddGet<BinaryModel, v1::GetBinaryMemoryRequest>(
      routes, &v1::GetBinaryMemoryResponse::mutable_binary_memory);
  routes.Add(Role::kReadWrite, Write);
  routes.Add(Role::kReadWrite, Erase);
  routes.Add(Role::kReadOnly, Read);
  routes.Add(Role::kReadOnly, GetBinaryStats);
  routes.Add(Role::kReadOnly, ListInformativeLocations);
  routes.Add(Role::kReadOnly, ExportBinaryMemory);
}

}  // namespace sdm::server
