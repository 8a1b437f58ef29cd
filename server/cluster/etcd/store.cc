#include "server/cluster/etcd/store.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "common/random_id.h"
#include "common/status_macros.h"
#include "server/memory/catalogue.h"
#include "server/process/logging.h"

namespace sdm::server::cluster {
namespace {

using etcdserverpb::KeyValue;

constexpr absl::Duration kReceiptLife = absl::Hours(1);
constexpr int kMaxRaces = 100;
// A read costs etcd more than a small call costs a server, so callers wait for each other.
constexpr std::chrono::microseconds kLookupLinger(300);

absl::Status KeptChangingError(absl::string_view name) {
  return absl::UnavailableError(absl::StrCat("other calls kept changing ", Quoted(name), " first"));
}

absl::StatusOr<wire::Listed> ParseListed(const KeyValue& entry, const KeyValue& head) {
  wire::Listed listed;
  SDM_ASSIGN_OR_RETURN(*listed.mutable_entry(), Parse<wire::Entry>(entry));
  SDM_ASSIGN_OR_RETURN(*listed.mutable_head(), Parse<wire::Head>(head));
  listed.set_entry_revision(entry.mod_revision());
  if (listed.head().id() == listed.entry().id()) return listed;
  return absl::DataLossError("etcd holds a memory without its log");
}

absl::StatusOr<wire::ClusterConfig> ParseConfig(const KeyValue& stored) {
  SDM_ASSIGN_OR_RETURN(wire::ClusterConfig config, Parse<wire::ClusterConfig>(stored));
  SDM_RETURN_IF_ERROR(CheckVersion("the cluster in etcd", config.format(), kClusterFormat));
  return config;
}

absl::Status LostDataError() { return absl::DataLossError("etcd has lost data of this cluster"); }

}  // namespace

struct Store::Lookup {
  absl::string_view name;
  absl::StatusOr<wire::Listed> listed;
};

absl::Status NotUpgradedError(const wire::Member& member) {
  return absl::UnavailableError(
      absl::StrCat("the call must wait for the upgrade of ", member.address()));
}

const wire::Member* View::Find(absl::string_view run) const {
  const auto found = std::ranges::find(members, run, &wire::Member::run);
  return found == members.end() ? nullptr : &*found;
}

Store::Store(KeyValueStore& etcd, absl::string_view cluster_name)
    : etcd_(etcd), layout_(cluster_name), lookups_(kLookupLinger) {}

absl::StatusOr<wire::ClusterConfig> Store::Open(uint32_t shards) {
  wire::ClusterConfig config;
  config.set_format(kClusterFormat);
  config.set_id(RandomId());
  config.set_shards(shards);
  config.set_node_token(RandomId() + RandomId());
  cluster_id_ = config.id();
  const std::string key = layout_.Config();
  // Reading first lets a server start while a full etcd refuses writes.
  SDM_ASSIGN_OR_RETURN(Result result, etcd_.Run(Transaction().Get({key})));
  if (result.found(0).empty()) {
    SDM_ASSIGN_OR_RETURN(
        result,
        etcd_.Run(Transaction().If(key, 0).Put(key, config.SerializeAsString()).Else().Get({key})));
    if (result.succeeded()) return config;
  }
  SDM_ASSIGN_OR_RETURN(config, ParseConfig(result.found(0)[0]));
  cluster_id_ = config.id();
  if (config.shards() == shards) return config;
  return absl::FailedPreconditionError(absl::StrCat(
      "--shard says ", shards, " shards, but this cluster has ", config.shards(),
      "; to change their number, back up the memories and restore them into a new --cluster"));
}

absl::StatusOr<std::shared_ptr<const View>> Store::ReadView(std::shared_ptr<const View> known) {
  Transaction read;
  read.Get({layout_.Config()});
  SDM_ASSIGN_OR_RETURN(Result result, etcd_.Run(read));
  if (result.revision() == known->revision) return known;
  for (const std::string& prefix :
       {layout_.Member(""), layout_.Staged(""), layout_.Entry(""), layout_.Head("")}) {
    read.Get(Keys::Under(prefix));
  }
  SDM_ASSIGN_OR_RETURN(result, etcd_.Run(read));
  // Servers remove the files of what a view does not list, so it must be this cluster's.
  if (result.found(0).empty()) return LostDataError();
  SDM_ASSIGN_OR_RETURN(const wire::ClusterConfig config, ParseConfig(result.found(0)[0]));
  if (config.id() != cluster_id_ || result.revision() < known->revision ||
      result.found(3).size() != result.found(4).size()) {
    return LostDataError();
  }

  auto view = std::make_shared<View>();
  view->revision = result.revision();
  for (const KeyValue& stored : result.found(1)) {
    SDM_ASSIGN_OR_RETURN(view->members.emplace_back(), Parse<wire::Member>(stored));
  }
  for (const KeyValue& stored : result.found(2)) view->ids.insert(stored.value());
  for (int i = 0; i < result.found(3).size(); ++i) {
    SDM_ASSIGN_OR_RETURN(const wire::Listed listed,
                         ParseListed(result.found(3)[i], result.found(4)[i]));
    view->memories[listed.entry().name()] = listed;
    view->ids.insert(listed.entry().id());
    view->log_bytes += LogBytes(listed);
    view->logs += LogBytes(listed) > 0 ? 1 : 0;
  }
  return view;
}

absl::StatusOr<wire::Listed> Store::Find(absl::string_view name) {
  SDM_RETURN_IF_ERROR(CheckName(name));
  // A call never joins a read that is under way, so each is answered by one that began after it.
  Lookup lookup{name, absl::UnknownError("not read")};
  lookups_.Submit(lookup, [this](std::span<Lookup* const> all) { return ReadTogether(all); });
  return std::move(lookup.listed);
}

size_t Store::ReadTogether(std::span<Lookup* const> waiting) {
  constexpr size_t kMaxNames = 64;  // etcd allows 128 operations in a transaction.
  Transaction read;
  std::map<absl::string_view, int> operations;
  size_t count = 0;
  for (; count < waiting.size() && operations.size() < kMaxNames; ++count) {
    const absl::string_view name = waiting[count]->name;
    if (operations.emplace(name, 2 * operations.size()).second) {
      read.Get({layout_.Entry(name)}).Get({layout_.Head(name)});
    }
  }
  const absl::StatusOr<Result> result = etcd_.Run(read);
  if (!result.ok()) {
    for (Lookup* lookup : waiting) lookup->listed = result.status();
    return waiting.size();
  }
  for (Lookup* lookup : waiting.first(count)) {
    const auto& entry = result->found(operations[lookup->name]);
    const auto& head = result->found(operations[lookup->name] + 1);
    lookup->listed = entry.empty() || head.empty() ? NoSuchMemoryError(lookup->name)
                                                   : ParseListed(entry[0], head[0]);
  }
  return count;
}

absl::Status Store::FinishUpgrade() {
  const std::string key = layout_.Config();
  // The second round finds a server that joined just before the format was raised.
  while (true) {
    SDM_ASSIGN_OR_RETURN(const Result result,
                         etcd_.Run(Transaction().Get({key}).Get(Keys::Under(layout_.Member("")))));
    for (const KeyValue& stored : result.found(1)) {
      SDM_ASSIGN_OR_RETURN(const wire::Member member, Parse<wire::Member>(stored));
      if (IsOlder(member)) return NotUpgradedError(member);
    }
    if (result.found(0).empty()) return LostDataError();
    SDM_ASSIGN_OR_RETURN(wire::ClusterConfig config, ParseConfig(result.found(0)[0]));
    if (config.format() == kClusterFormat) return absl::OkStatus();
    config.set_format(kClusterFormat);
    Transaction raise;
    raise.If(key, result.found(0)[0].mod_revision()).Put(key, config.SerializeAsString());
    SDM_RETURN_IF_ERROR(etcd_.Run(raise).status());
  }
}

absl::Status Store::Compact(int64_t revision) {
  absl::Status status = etcd_.Compact(revision);
  if (absl::IsFailedPrecondition(status) &&
      absl::IsOutOfRange(etcd_.Run(Transaction().GetAt(layout_.Config(), revision - 1)).status())) {
    status = absl::OkStatus();
  }
  awaits_compaction_ = absl::IsFailedPrecondition(status);
  if (awaits_compaction_) std::call_once(warned_, LogWarning, kCompactionAdvice);
  return status;
}

absl::StatusOr<std::optional<wire::Entry>> Store::FindReceipt(const RequestKey& key) {
  // A window of that one request makes the same refusals as a single server's.
  RequestWindow window;
  SDM_RETURN_IF_ERROR(window.Find(key).status());
  if (key.id.empty()) return std::nullopt;
  SDM_ASSIGN_OR_RETURN(const Result result,
                       etcd_.Run(Transaction().Get({layout_.Receipt(key.id)})));
  if (result.found(0).empty()) return std::nullopt;
  SDM_ASSIGN_OR_RETURN(const wire::Receipt receipt, Parse<wire::Receipt>(result.found(0)[0]));
  window.Add({key.id, receipt.digest()}, "");
  SDM_RETURN_IF_ERROR(window.Find(key).status());
  return receipt.entry();
}

absl::Status Store::AddReceipt(const RequestKey& key, const wire::Entry& entry,
                               Transaction& transaction) {
  if (key.id.empty()) return absl::OkStatus();
  wire::Receipt receipt;
  receipt.set_digest(key.digest);
  *receipt.mutable_entry() = entry;
  SDM_ASSIGN_OR_RETURN(const int64_t lease, etcd_.GrantLease(kReceiptLife));
  transaction.If(layout_.Receipt(key.id), 0)
      .Put(layout_.Receipt(key.id), receipt.SerializeAsString(), lease);
  return absl::OkStatus();
}

absl::StatusOr<std::optional<wire::Entry>> Store::CheckNew(absl::string_view name,
                                                           const RequestKey& key, IfTaken if_taken,
                                                           size_t max_memories) {
  SDM_RETURN_IF_ERROR(CheckName(name));
  SDM_ASSIGN_OR_RETURN(const Result result, etcd_.Run(Transaction()
                                                          .Count({layout_.Entry(name)})
                                                          .Count(Keys::Under(layout_.Entry("")))
                                                          .Count(Keys::Under(layout_.Staged("")))));
  // Second, so that a concurrent repeat that has taken the name is known by its receipt.
  SDM_ASSIGN_OR_RETURN(std::optional<wire::Entry> earlier, FindReceipt(key));
  if (earlier) return earlier;
  if (result.count(0) == 0) {
    SDM_RETURN_IF_ERROR(CheckCount(result.count(1) + result.count(2), max_memories));
  } else if (if_taken == IfTaken::kRefuse) {
    return NameTakenError(name);
  }
  return std::nullopt;
}

absl::StatusOr<int64_t> Store::Stage(const std::string& id, int64_t lease) {
  SDM_RETURN_IF_ERROR(FinishUpgrade());  // An older server could not read its snapshot.
  const std::string key = layout_.Staged(id);
  SDM_ASSIGN_OR_RETURN(const Result result,
                       etcd_.Run(Transaction().If(key, 0).Put(key, id, lease).Else().Get({key})));
  return result.succeeded() ? result.revision() : result.found(0)[0].mod_revision();
}

void Store::Unstage(const std::string& id) {
  etcd_.Run(Transaction().Delete({layout_.Staged(id)})).IgnoreError();  // It goes with the lease.
}

absl::StatusOr<wire::Entry> Store::Add(const wire::Entry& entry, int64_t staged_at,
                                       const RequestKey& key, IfTaken if_taken) {
  wire::Head head;
  head.set_id(entry.id());
  head.set_position(entry.floor());
  Transaction add;
  add.If(layout_.Staged(entry.id()), staged_at)
      .Delete({layout_.Staged(entry.id())})
      .Put(layout_.Entry(entry.name()), entry.SerializeAsString())
      .Put(layout_.Head(entry.name()), head.SerializeAsString());
  SDM_RETURN_IF_ERROR(AddReceipt(key, entry, add));
  // The first try takes the name to be free, and learns of any holder.
  wire::Entry holder;
  int64_t holder_revision = 0;
  for (int race = 0; race < kMaxRaces; ++race) {
    Transaction attempt = add;
    attempt.If(layout_.Entry(entry.name()), holder_revision);
    if (holder_revision != 0) attempt.Delete(layout_.Batches(holder.id(), 0));
    attempt.Else().Get({layout_.Entry(entry.name())}).Count({layout_.Staged(entry.id())});
    SDM_ASSIGN_OR_RETURN(const Result result, etcd_.Run(attempt));
    if (result.succeeded()) {
      if (holder_revision != 0) Compact(result.revision()).IgnoreError();
      return entry;
    }
    SDM_ASSIGN_OR_RETURN(std::optional<wire::Entry> earlier, FindReceipt(key));
    if (earlier) return *std::move(earlier);
    holder_revision = result.found(0).empty() ? 0 : result.found(0)[0].mod_revision();
    if (holder_revision != 0) {
      SDM_ASSIGN_OR_RETURN(holder, Parse<wire::Entry>(result.found(0)[0]));
      if (holder.id() == entry.id()) return entry;
      if (if_taken == IfTaken::kRefuse) return NameTakenError(entry.name());
    }
    if (result.count(1) == 0) {
      return absl::UnavailableError("its lease in etcd ran out during the create");
    }
  }
  return KeptChangingError(entry.name());
}

absl::Status Store::Rename(absl::string_view name, absl::string_view id, absl::string_view new_name,
                           const RequestKey& key) {
  const absl::StatusOr<wire::Listed> found = Find(name);
  SDM_ASSIGN_OR_RETURN(std::optional<wire::Entry> earlier, FindReceipt(key));
  if (earlier) return absl::OkStatus();
  SDM_RETURN_IF_ERROR(found.status());
  SDM_RETURN_IF_ERROR(CheckId(IdentityOf(found->entry()), id));
  SDM_RETURN_IF_ERROR(CheckName(new_name));
  if (name == new_name) return NameTakenError(new_name);
  SDM_RETURN_IF_ERROR(FinishUpgrade());  // An older replica would take it for a delete.
  Transaction rename;
  rename.If(layout_.Entry(new_name), 0).Delete({layout_.Entry(name)}).Delete({layout_.Head(name)});
  SDM_RETURN_IF_ERROR(AddReceipt(key, found->entry(), rename));

  // Each append moves the head, so the tries follow each other with no other call in between. No
  // key has revision 1, so the first only learns the head.
  wire::Listed listed = *found;
  int64_t head_revision = 1;
  bool unanswered = false;
  for (int race = 0; race < kMaxRaces; ++race) {
    listed.mutable_entry()->set_name(std::string(new_name));
    Transaction attempt = rename;
    attempt.If(layout_.Entry(name), listed.entry_revision())
        .If(layout_.Head(name), head_revision)
        .Put(layout_.Entry(new_name), listed.entry().SerializeAsString())
        .Put(layout_.Head(new_name), listed.head().SerializeAsString());
    attempt.Else()
        .Get({layout_.Entry(name)})
        .Get({layout_.Head(name)})
        .Get({layout_.Entry(new_name)});
    SDM_ASSIGN_OR_RETURN(const Result result, etcd_.Run(attempt));
    if (result.succeeded()) return absl::OkStatus();
    unanswered |= result.repeated;
    const bool taken = !result.found(2).empty();
    bool gone = result.found(0).empty() || result.found(1).empty();
    if (!gone) {
      SDM_ASSIGN_OR_RETURN(listed, ParseListed(result.found(0)[0], result.found(1)[0]));
      head_revision = result.found(1)[0].mod_revision();
      gone = listed.entry().id() != found->entry().id();
    }
    if (!gone && !taken) continue;
    SDM_ASSIGN_OR_RETURN(earlier, FindReceipt(key));
    if (earlier) return absl::OkStatus();
    if (!gone) return NameTakenError(new_name);
    if (unanswered && key.id.empty()) return absl::UnavailableError("etcd's answer was lost");
    return NoSuchMemoryError(name);
  }
  return KeptChangingError(name);
}

absl::Status Store::Remove(absl::string_view name, absl::string_view id, const RequestKey& key) {
  std::string maybe_removed;  // The id, after a try whose answer was lost.
  bool full = false;  // A delete is a way out of a full etcd, so it then does without its receipt.
  while (true) {
    const absl::StatusOr<wire::Listed> listed = Find(name);
    SDM_ASSIGN_OR_RETURN(const std::optional<wire::Entry> earlier, FindReceipt(key));
    const bool gone =
        listed.ok() ? listed->entry().id() != maybe_removed : absl::IsNotFound(listed.status());
    if (earlier || (gone && !maybe_removed.empty())) return absl::OkStatus();
    SDM_RETURN_IF_ERROR(listed.status());
    const wire::Entry& entry = listed->entry();
    SDM_RETURN_IF_ERROR(CheckId(IdentityOf(entry), id));

    Transaction remove;
    remove.If(layout_.Entry(name), listed->entry_revision())
        .Delete({layout_.Entry(name)})
        .Delete({layout_.Head(name)})
        .Delete(layout_.Batches(entry.id(), 0));
    const absl::Status added = full ? absl::OkStatus() : AddReceipt(key, entry, remove);
    const absl::StatusOr<Result> result = added.ok() ? etcd_.Run(remove) : added;
    if (!result.ok() && (!IsEtcdFull(result.status()) || std::exchange(full, true))) {
      return result.status();
    }
    if (result.ok() && result->succeeded()) {
      Compact(result->revision()).IgnoreError();  // The next makes up for it.
      return absl::OkStatus();
    }
    if (!result.ok() || result->repeated) maybe_removed = entry.id();
  }
}

absl::Status Store::Replace(const wire::Listed& listed, const wire::Entry& entry) {
  const std::string key = layout_.Entry(entry.name());
  SDM_ASSIGN_OR_RETURN(
      const Result result,
      etcd_.Run(
          Transaction().If(key, listed.entry_revision()).Put(key, entry.SerializeAsString())));
  return result.succeeded() ? absl::OkStatus() : absl::AbortedError("another server was first");
}

}  // namespace sdm::server::cluster
