#include "server/cluster/etcd/etcd_log.h"

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "common/status_macros.h"
#include "server/process/logging.h"

namespace sdm::server::cluster {
namespace {

// What etcd keeps for a batch beside its value: its key, and a revision of the head.
constexpr uint64_t kBatchOverheadBytes = 320;
constexpr int kBatchesPerRead = 16;

}  // namespace

Transaction& EtcdLog::GetTail(Transaction& transaction, uint64_t position, int limit) const {
  // etcd walks all the keys of a range, whatever the limit.
  const uint64_t last = position + static_cast<uint64_t>(limit) * kMaxBatchRecords;
  return transaction.Get({layout_.Head(name_)})
      .Get(layout_.Batches(id_, position + 1, last), limit);
}

absl::StatusOr<wire::Head> EtcdLog::HeadIn(const Result& result) const {
  if (!result.found(0).empty()) {
    SDM_ASSIGN_OR_RETURN(wire::Head head, Parse<wire::Head>(result.found(0)[0]));
    if (head.id() == id_) return head;
  }
  return absl::NotFoundError(absl::StrCat("memory ", Quoted(name_), " was deleted"));
}

absl::StatusOr<std::vector<wire::Batch>> EtcdLog::BatchesIn(const Result& result) const {
  std::vector<wire::Batch> batches;
  for (const etcdserverpb::KeyValue& stored : result.found(1)) {
    const absl::string_view value = stored.value();
    const absl::string_view content = value.substr(0, value.size() - sizeof(uint64_t));
    if (value.substr(content.size()) != BytesOf(Checksum({stored.key(), content})) ||
        !batches.emplace_back().ParseFromArray(content.data(), static_cast<int>(content.size()))) {
      return absl::DataLossError(
          absl::StrCat("the value of ", stored.key(), " in etcd is damaged"));
    }
  }
  return batches;
}

// All tries for one place in the log have the same condition, so at most one of them succeeds,
// however late it arrives. The batch moves on to another place only once this one is someone
// else's.
absl::Status EtcdLog::Append(wire::Batch& batch) {
  constexpr int kMaxRaces = 50;
  for (int race = 0; race < kMaxRaces; ++race) {
    batch.set_first(head_.position() + 1);
    batch.set_offset(head_.offset());
    const std::string key = layout_.Batch(id_, LastOf(batch));
    std::string value = batch.SerializeAsString();
    absl::StrAppend(&value, BytesOf(Checksum({key, value})));
    wire::Head head;
    head.set_id(id_);
    head.set_position(LastOf(batch));
    head.set_offset(head_.offset() + value.size() + kBatchOverheadBytes);

    Transaction append;
    append.If(layout_.Head(name_), head_revision_)
        .Put(key, std::move(value))
        .Put(layout_.Head(name_), head.SerializeAsString());
    SDM_ASSIGN_OR_RETURN(const Result result,
                         etcd_.Run(GetTail(append.Else(), head_.position(), 1)));
    if (result.succeeded()) {
      head_ = head;
      head_revision_ = result.revision();
      return absl::OkStatus();
    }
    const bool may_be_in = result.repeated && !head_.id().empty();
    SDM_ASSIGN_OR_RETURN(head_, HeadIn(result));
    head_revision_ = result.found(0)[0].mod_revision();
    if (!may_be_in) continue;

    SDM_ASSIGN_OR_RETURN(const std::vector<wire::Batch> there, BatchesIn(result));
    if (there.empty() || there[0].first() != batch.first()) {
      return absl::UnavailableError("etcd's answer to a change was lost");
    }
    if (there[0].records(0).ticket() == batch.records(0).ticket()) return absl::OkStatus();
  }
  return absl::UnavailableError("other servers kept appending first");
}

absl::StatusOr<std::vector<wire::Batch>> EtcdLog::ReadAfter(uint64_t position) const {
  Transaction read;
  SDM_ASSIGN_OR_RETURN(const Result result, etcd_.Run(GetTail(read, position, kBatchesPerRead)));
  SDM_RETURN_IF_ERROR(HeadIn(result).status());
  SDM_ASSIGN_OR_RETURN(std::vector<wire::Batch> batches, BatchesIn(result));
  if (!batches.empty() && batches[0].first() <= position + 1) return batches;
  return absl::OutOfRangeError(absl::StrCat("the log no longer has record ", position + 1));
}

absl::Status EtcdLog::Trim(const wire::Listed& listed, uint64_t position) const {
  Transaction read;
  SDM_ASSIGN_OR_RETURN(const Result tail, etcd_.Run(GetTail(read, position, 1)));
  SDM_ASSIGN_OR_RETURN(const wire::Head head, HeadIn(tail));
  SDM_ASSIGN_OR_RETURN(const std::vector<wire::Batch> kept, BatchesIn(tail));
  wire::Entry entry = listed.entry();
  entry.set_floor(position);
  entry.set_floor_offset(kept.empty() ? head.offset() : kept[0].offset());
  SDM_ASSIGN_OR_RETURN(const Result result,
                       etcd_.Run(Transaction()
                                     .If(layout_.Entry(name_), listed.entry_revision())
                                     .Put(layout_.Entry(name_), entry.SerializeAsString())
                                     .Delete(layout_.Batches(id_, 0, position))));
  if (result.succeeded() || result.repeated) etcd_.Compact(result.revision());
  return absl::OkStatus();
}

}  // namespace sdm::server::cluster
