#include "server/cluster/etcd/etcd_log.h"

#include <cassert>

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
  return transaction.Get({layout_.Head(name())})
      .Get(layout_.Batches(id_, position + 1, last), limit);
}

std::string EtcdLog::name() const {
  const MutexLock lock(mutex_);
  return name_;
}

std::optional<Streak> EtcdLog::StreakUnder(absl::string_view name) const {
  const MutexLock lock(mutex_);
  return name == name_ ? streak_ : std::nullopt;
}

absl::StatusOr<std::optional<wire::Head>> EtcdLog::HeadIn(const Result& result) const {
  if (!result.found(0).empty()) {
    SDM_ASSIGN_OR_RETURN(wire::Head head, Parse<wire::Head>(result.found(0)[0]));
    if (head.id() == id_) return head;
  }
  const std::string prefix = layout_.Head("");
  SDM_ASSIGN_OR_RETURN(const Result all, etcd_.Run(Transaction().Get(Keys::Under(prefix))));
  const MutexLock lock(mutex_);
  for (const etcdserverpb::KeyValue& stored : all.found(0)) {
    SDM_ASSIGN_OR_RETURN(const wire::Head head, Parse<wire::Head>(stored));
    if (head.id() != id_) continue;
    name_ = stored.key().substr(prefix.size());
    return std::nullopt;
  }
  if (!result.found(0).empty()) return ReplacedError(name_);
  return absl::NotFoundError(absl::StrCat("memory ", Quoted(name_), " was deleted"));
}

absl::StatusOr<EtcdLog::Tail> EtcdLog::ReadTail(uint64_t position, int limit) const {
  while (true) {
    Transaction read;
    SDM_ASSIGN_OR_RETURN(const Result result, etcd_.Run(GetTail(read, position, limit)));
    SDM_ASSIGN_OR_RETURN(const std::optional<wire::Head> head, HeadIn(result));
    if (!head) continue;
    SDM_ASSIGN_OR_RETURN(std::vector<wire::Batch> batches, BatchesIn(result));
    return Tail{*head, std::move(batches)};
  }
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
absl::Status EtcdLog::Append(wire::Batch& batch, uint64_t streak) {
  assert(batch.records_size() >= 1 && batch.records_size() <= kMaxBatchRecords);
  constexpr int kMaxRaces = 50;
  for (int race = 0; race < kMaxRaces; ++race) {
    if (const MutexLock lock(mutex_); streak != 0 && !(streak_ && streak_->first == streak)) {
      return absl::AbortedError("the streak was broken");
    }
    batch.set_first(head_.position() + 1);
    batch.set_offset(head_.offset());
    const std::string key = layout_.Batch(id_, LastOf(batch));
    std::string value = batch.SerializeAsString();
    absl::StrAppend(&value, BytesOf(Checksum({key, value})));
    wire::Head head;
    head.set_id(id_);
    head.set_position(LastOf(batch));
    head.set_offset(head_.offset() + value.size() + kBatchOverheadBytes);
    head.set_writer(writer_);

    const std::string head_key = layout_.Head(name());
    Transaction append;
    append.If(head_key, head_revision_)
        .Put(key, std::move(value))
        .Put(head_key, head.SerializeAsString());
    SDM_ASSIGN_OR_RETURN(const Result result,
                         etcd_.Run(GetTail(append.Else(), head_.position(), 1)));
    if (result.succeeded()) {
      head_ = head;
      head_revision_ = result.revision();
      const MutexLock lock(mutex_);
      streak_ = {streak_ ? streak_->first : batch.first(), LastOf(batch)};
      return absl::OkStatus();
    }
    mutex_.lock();
    streak_.reset();
    mutex_.unlock();
    const bool may_be_in = result.repeated && !head_.id().empty();
    if (streak != 0 && !may_be_in) continue;  // Even after a delete, the caller must start again.
    SDM_ASSIGN_OR_RETURN(const std::optional<wire::Head> found, HeadIn(result));
    if (found) head_ = *found;
    head_revision_ = found ? result.found(0)[0].mod_revision() : 1;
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
  SDM_ASSIGN_OR_RETURN(Tail tail, ReadTail(position, kBatchesPerRead));
  if (!tail.batches.empty() && tail.batches[0].first() <= position + 1) {
    return std::move(tail.batches);
  }
  return absl::OutOfRangeError(absl::StrCat("the log no longer has record ", position + 1));
}

absl::Status EtcdLog::Trim(const wire::Listed& listed, uint64_t position) const {
  // Trimmed records take room until they are compacted, so those of the last trim must be gone.
  SDM_RETURN_IF_ERROR(store_.Compact(listed.entry_revision()));
  SDM_ASSIGN_OR_RETURN(const Tail kept, ReadTail(position, 1));
  wire::Entry entry = listed.entry();
  entry.set_floor(position);
  entry.set_floor_offset(kept.batches.empty() ? kept.head.offset() : kept.batches[0].offset());
  const std::string key = layout_.Entry(entry.name());
  SDM_ASSIGN_OR_RETURN(const Result result,
                       etcd_.Run(Transaction()
                                     .If(key, listed.entry_revision())
                                     .Put(key, entry.SerializeAsString())
                                     .Delete(layout_.Batches(id_, 0, position))));
  return result.succeeded() || result.repeated ? store_.Compact(result.revision())
                                               : absl::OkStatus();
}

}  // namespace sdm::server::cluster
