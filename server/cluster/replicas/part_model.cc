#include "server/cluster/replicas/part_model.h"

#include "absl/strings/str_cat.h"
#include "common/status_macros.h"
#include "core/binary/parts.h"
#include "server/storage/checksum.h"

namespace sdm::server::cluster {
namespace {

// It stands where a whole memory's save has its address width, so no part can be restored as one.
constexpr uint32_t kPartMark = 0;

}  // namespace

void PartModel::ExpectShare(StateReader& in, Share share) {
  in.Require(in.Get<uint32_t>() == kPartMark && in.Get<uint32_t>() == share.shard &&
                 in.Get<uint32_t>() == share.shards,
             "it is not this shard's part");
}

absl::StatusOr<std::unique_ptr<Model>> PartModel::Load(StateReader& in, Share share, bool whole,
                                                       ThreadPool& pool) {
  if (!whole) ExpectShare(in, share);
  SDM_ASSIGN_OR_RETURN(const BinaryConfig config, BinaryConfig::Load(in));
  if (!in.Require(CanSplit(config, share.shards), "the memory cannot be split")) return in.status();
  const LocationRange range = RangeOfPart(config, share.shard, share.shards);
  SDM_ASSIGN_OR_RETURN(
      auto part,
      BinaryMemory::LoadRange(in, config, whole ? config.AllLocations() : range, range, pool));
  return std::make_unique<PartModel>(std::move(part), share);
}

std::function<void()> PartModel::BeginSave(StateWriter& out) {
  out.PutArray<uint32_t>({{kPartMark, share_.shard, share_.shards}});
  return BinaryModel::BeginSave(out);
}

std::string PartModel::Change(uint32_t unstored_rows, absl::string_view whole_change) {
  return absl::StrCat(BytesOf(unstored_rows), whole_change);
}

absl::StatusOr<PreparedChange> PartModel::Prepare(absl::string_view change, uint64_t rows_ahead) {
  StringSource source(change);
  StateReader in(source);
  const auto unstored_rows = in.Get<uint32_t>();
  SDM_RETURN_IF_ERROR(in.status());
  return PrepareWrite(change.substr(sizeof unstored_rows), rows_ahead, unstored_rows);
}

}  // namespace sdm::server::cluster
