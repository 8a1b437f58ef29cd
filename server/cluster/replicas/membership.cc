#include "server/cluster/replicas/membership.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "common/status_macros.h"
#include "server/process/logging.h"

namespace sdm::server::cluster {
namespace {

// Long enough to find another member of etcd, and short enough for calls that wait on a frozen
// server to move on soon.
constexpr absl::Duration kLeaseLife = absl::Seconds(4);
constexpr absl::Duration kRenewalPause = absl::Milliseconds(500);
constexpr absl::Duration kPollPause = absl::Milliseconds(100);
constexpr absl::Duration kQuickCallTimeout = absl::Seconds(2);

}  // namespace

absl::Status ShardError(uint32_t shard, const absl::Status& last_failure) {
  return absl::UnavailableError(
      absl::StrCat("shard ", shard, " has no replica that can answer: ", last_failure.message()));
}

Membership::Membership(Store& store, const wire::ClusterConfig& config, wire::Member self,
                       Connect connect)
    : store_(store),
      shards_(config.shards()),
      self_(std::move(self)),
      connect_(std::move(connect)),
      authorization_{"authorization", "Bearer " + config.node_token()},
      view_(std::make_shared<View>()) {}

void Membership::Leave() {
  stopping_ = true;
  poller_.Stop();
  renewer_.Stop();
  if (lease_ != 0) store_.etcd().RevokeLease(lease_);
}

absl::Status Membership::Announce(const std::string& address) {
  address_ = address;
  // If etcd is away or full, the poller joins later. While it is full, reads and deletes work.
  if (absl::Status joined = Register(); !joined.ok() && !absl::IsUnavailable(joined)) return joined;
  renewer_.Start(kRenewalPause, [this] { store_.etcd().RenewLease(lease_).IgnoreError(); });
  poller_.Start(kPollPause, [this] { Poll(); });
  return absl::OkStatus();
}

absl::Status Membership::Register() {
  wire::Member member = self_;
  member.set_address(address_);
  member.set_format(kClusterFormat);
  SDM_ASSIGN_OR_RETURN(lease_, store_.etcd().GrantLease(kLeaseLife));
  SDM_RETURN_IF_ERROR(store_.etcd()
                          .Run(Transaction().Put(store_.layout().Member(address_),
                                                 member.SerializeAsString(), lease_))
                          .status());
  return FreshView().status();
}

void Membership::Poll() {
  const absl::StatusOr<std::shared_ptr<const View>> fresh = FreshView();
  reaches_etcd_ = fresh.ok();
  absl::Status status = fresh.status();
  if (fresh.ok() && !(*fresh)->IsLive(self_.run())) {
    if (last_poll_.ok()) {
      LogWarning(absl::StrCat("the lease ran out, or another server also advertises ", address_,
                              "; joining again"));
    }
    status = Register();
  }
  if (status.code() != last_poll_.code()) {
    status.ok() ? LogInfo("etcd answers again") : LogError(status.message());
  }
  last_poll_ = status;
}

std::shared_ptr<const View> Membership::view() const {
  const MutexLock lock(mutex_);
  return view_;
}

absl::StatusOr<std::shared_ptr<const View>> Membership::FreshView() {
  SDM_ASSIGN_OR_RETURN(std::shared_ptr<const View> fresh, store_.ReadView(view()));
  const MutexLock lock(mutex_);
  if (fresh->revision > view_->revision) {
    std::erase_if(peers_, [&](const auto& peer) { return !fresh->IsLive(peer.first); });
    view_ = std::move(fresh);
  }
  return view_;
}

absl::StatusOr<std::vector<wire::Member>> Membership::Candidates(uint32_t shard, uint64_t turn,
                                                                 absl::string_view preferred) {
  std::vector<wire::Member> found;
  const auto search = [&](const View& listing) {
    std::ranges::copy_if(listing.members, std::back_inserter(found),
                         [&](const wire::Member& member) { return member.shard() == shard; });
  };
  search(*view());
  if (found.empty()) {
    SDM_ASSIGN_OR_RETURN(const std::shared_ptr<const View> fresh, FreshView());
    search(*fresh);
  }
  if (found.empty())
    return absl::UnavailableError(absl::StrCat("shard ", shard, " has no live replica"));

  std::ranges::rotate(found, found.begin() + static_cast<ptrdiff_t>(turn % found.size()));
  std::ranges::rotate(found, std::ranges::find(found, preferred, &wire::Member::run));
  const absl::Time forgotten = absl::Now() - kLeaseLife;
  const MutexLock lock(mutex_);
  std::ranges::stable_sort(found, {},
                           [&](const wire::Member& member) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
                             return std::max(forgotten, peers_[member.run()].failed_at);
                           });
  return found;
}

void Membership::NoteFailure(const wire::Member& member) {
  const MutexLock lock(mutex_);
  peers_[member.run()].failed_at = absl::Now();
}

absl::Status Membership::TryEach(uint32_t shard,
                                 absl::FunctionRef<absl::Status(const wire::Member&)> call) {
  SDM_ASSIGN_OR_RETURN(const std::vector<wire::Member> candidates, Candidates(shard, NextTurn()));
  absl::Status status;
  for (const wire::Member& member : candidates) {
    status = call(member);
    if (!absl::IsUnavailable(status)) return status;
    NoteFailure(member);
  }
  return ShardError(shard, status);
}

// Each run of a server gets a new channel, since the old one may lead to a machine that is gone.
std::shared_ptr<Channel> Membership::ChannelTo(const wire::Member& member) {
  const MutexLock lock(mutex_);
  std::shared_ptr<Channel>& channel = peers_[member.run()].channel;
  if (channel == nullptr) channel = connect_(member.address());
  return channel;
}

std::unique_ptr<Stream> Membership::Open(const wire::Member& member, const Message& first,
                                         Watch watch) {
  return ChannelTo(member)->Open(first, authorization_, [this, member, watch = std::move(watch)] {
    if (stopping_) return absl::UnavailableError("it is stopping");
    if (view()->IsLive(member.run())) return watch();
    return absl::UnavailableError(absl::StrCat(member.address(), " has left the cluster"));
  });
}

absl::Status Membership::Call(const wire::Member& member, const Message& request,
                              Message& response) {
  return ChannelTo(member)->Call(request, response, authorization_, kQuickCallTimeout);
}

}  // namespace sdm::server::cluster
