#include "server/binary/binary_steps.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "common/binary_limits.h"
#include "common/defaults.h"
#include "core/binary/addresses/seeding.h"
#include "internal/binary.pb.h"
#include "server/binary/binary_messages.h"
#include "server/binary/fixed_model.h"
#include "server/binary/growing_model.h"

namespace sdm::server {
namespace {

// Without its size.
template <typename Request>
Call::NewMemory NewMemoryOf(const Request& request, absl::string_view patterns) {
  return {.kind = kBinaryKind,
          .name = request.name(),
          .request_id = request.request_id(),
          .digest = Checksum({patterns}, DigestOf(request.config())),
          .validate_only = request.validate_only()};
}

// The patterns of `request` and of the rest of its stream.
absl::StatusOr<std::string> ReceivePatterns(Call& call,
                                            const v1::CreateSeededMemoryRequest& request,
                                            uint32_t bits) {
  const size_t expected_bytes = request.pattern_count() * PackedBytes(bits);
  std::string patterns = request.patterns();
  patterns.reserve(expected_bytes);
  for (v1::CreateSeededMemoryRequest part; patterns.size() <= expected_bytes;) {
    SDM_ASSIGN_OR_RETURN(const bool arrived, call.Receive(part));
    if (!arrived) break;
    patterns += part.patterns();
  }
  if (patterns.size() != expected_bytes && !(request.validate_only() && patterns.empty())) {
    return absl::InvalidArgumentError(absl::StrCat("patterns has ", patterns.size(), " bytes, but ",
                                                   request.pattern_count(), " rows of ", bits,
                                                   " bits take ", expected_bytes));
  }
  SDM_RETURN_IF_ERROR(PackedRows::Check(patterns, bits, "patterns").status());
  return patterns;
}

void ReadBack(const v1::WriteRequest& write, const WriteBatch& batch, ReadRoute read,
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
  if (!read(request, answers).ok()) return;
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

}  // namespace

absl::StatusOr<BinaryCreation> BinaryCreation::Receive(
    Call& call, const v1::CreateBinaryMemoryRequest& request) {
  SDM_ASSIGN_OR_RETURN(const BinaryConfig config, ResolveConfig(request.config(), 0));
  return BinaryCreation{NewMemoryOf(request, ""), config, "",
                        Reservation(call.registry().host().budget)};
}

absl::StatusOr<BinaryCreation> BinaryCreation::Receive(
    Call& call, const v1::CreateSeededMemoryRequest& request) {
  const uint64_t count = request.pattern_count();
  if (count == 0)
    return absl::InvalidArgumentError("pattern_count is 0; say how many patterns will follow");
  SDM_ASSIGN_OR_RETURN(BinaryConfig config, ResolveConfig(request.config(), count));
  constexpr size_t kSetEntryBytes = 64;  // Of the set that finds the repeats, as it grows.
  Reservation upload(call.registry().host().budget);
  SDM_RETURN_IF_ERROR(upload.Grow(count * (PackedBytes(config.address_bits) + kSetEntryBytes)));
  SDM_ASSIGN_OR_RETURN(std::string patterns, ReceivePatterns(call, request, config.address_bits));
  const Call::NewMemory memory = NewMemoryOf(request, patterns);

  if (const uint64_t different = RemoveRepeats(patterns, config.address_bits); different > 0) {
    v1::BinaryConfig asked = request.config();
    // The items repeat as often as their sample does.
    if (asked.has_expected_items())
      asked.set_expected_items((asked.expected_items() * different + count - 1) / count);
    SDM_ASSIGN_OR_RETURN(config, ResolveConfig(asked, different));
  }
  upload.Settle(patterns.capacity());
  return BinaryCreation{memory, config, std::move(patterns), std::move(upload)};
}

absl::Status BinaryCreation::CreateWhole(Call& call, v1::BinaryMemory& created) const {
  Call::NewMemory sized = memory;
  sized.bytes = config.grows() ? GrownLocations(config).BaseBytes(config.expected_items)
                               : BinaryMemory::BaseBytes(config);
  DescribeConfig(config, created);
  const auto build = [&]() -> absl::StatusOr<std::unique_ptr<Model>> {
    if (config.grows()) return std::make_unique<GrowingModel>(config, call.pool());
    SDM_ASSIGN_OR_RETURN(auto fixed, BinaryMemory::Create(config, call.pool(), rows()));
    return std::make_unique<FixedModel>(std::move(fixed));
  };
  return call.Create(sized, build, *created.mutable_memory());
}

absl::StatusOr<ParsedRead> ParsedRead::From(Call& call, const v1::ReadRequest& request,
                                            const BinaryModel& model) {
  const BinaryConfig& config = model.config();
  ParsedRead read;
  SDM_ASSIGN_OR_RETURN(read.cues,
                       PackedRows::Check(request.addresses(), config.address_bits, "addresses"));
  SDM_ASSIGN_OR_RETURN(read.options, ToRecallOptions(request, config));
  SDM_RETURN_IF_ERROR(CheckRead(config, read.cues, read.options));
  constexpr size_t kMatchBytes = 16;
  const size_t rows = read.cues.size();
  size_t row_bytes = PackedBytes(config.data_bits);
  row_bytes += request.matches() * (row_bytes + kMatchBytes);
  if (request.with_sums()) row_bytes += config.data_bits * sizeof(double);
  if (request.with_probabilities()) row_bytes += config.data_bits * sizeof(double);
  size_t max_rows = kMaxMessageBytes / row_bytes;
  if (request.with_selected()) max_rows = std::min<size_t>(max_rows, config.MaxWriteRows());
  if (rows > max_rows) {
    return absl::InvalidArgumentError(
        absl::StrCat("the reply to ", rows, " rows would pass the limit of ", kMaxMessageBytes,
                     " bytes; read fewer than ", max_rows, " in one call"));
  }
  // A reply stands three times: as results, as a message and as bytes.
  const size_t key_bytes =
      config.grows() ? std::min(kMaxMessageBytes, rows * (request.matches() + 1) * kMaxKeyBytes)
                     : 0;
  SDM_RETURN_IF_ERROR(
      call.Reserve(3 * rows * row_bytes + 2 * key_bytes +
                   RecallScratchBytes(config, model.expected_selected(), rows, read.options)));
  return read;
}

ParsedRead ParsedRead::Slice(size_t first, size_t count) const {
  ParsedRead part{cues.Slice(first, count), options};
  if (options.mask.size() > 1) part.options.mask = options.mask.Slice(first, count);
  return part;
}

absl::Status WriteAndReadBack(Call& call, const v1::WriteRequest& request, ReadRoute read,
                              v1::WriteResponse& response) {
  SDM_ASSIGN_OR_RETURN(const auto hosted,
                       call.Find(kBinaryKind, request.name(), request.memory_id()));
  // Its settings never change, so they can be used without its lock.
  const BinaryModel& model = *hosted->Read<BinaryModel>();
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
  SDM_RETURN_IF_ERROR(call.Change(*hosted, {request.request_id(), DigestOf(change.write())}, change,
                                  response, checked));
  // An evolving memory is meant to overflow.
  if (request.read_back() && batch.ok() && !config.grows() && !config.evolve)
    ReadBack(request, *batch, read, response);
  return absl::OkStatus();
}

}  // namespace sdm::server
