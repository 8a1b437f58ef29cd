#pragma once

#include <map>

#include "absl/functional/function_ref.h"
#include "core/base/cancellation.h"
#include "server/cluster/channel.h"
#include "server/cluster/etcd/store.h"
#include "server/process/periodic_thread.h"

namespace sdm::server::cluster {

// Keeps this server's lease and a recent view of the cluster, and calls the other servers. No
// result depends on the view being right: it only says whom to ask, and when to stop waiting.
// Thread-safe.
class Membership {
 public:
  using Connect = std::function<std::shared_ptr<Channel>(const std::string& address)>;

  // `self` lacks its address and its format.
  Membership(Store& store, const wire::ClusterConfig& config, wire::Member self, Connect connect);

  // Tells the others of this server, from now on.
  absl::Status Announce(const std::string& address);
  // Gives up the lease, and ends the streams in flight.
  void Leave();

  const wire::Member& self() const { return self_; }
  uint32_t shards() const { return shards_; }
  int64_t lease() const { return lease_; }
  // Whether the last poll got a view.
  bool reaches_etcd() const { return reaches_etcd_; }

  // Normally a tenth of a second old at most.
  std::shared_ptr<const View> view() const;
  absl::StatusOr<std::shared_ptr<const View>> FreshView();

  // The live servers of a shard, in the order to try them: from the run `preferred` on, or else
  // the `turn`th, and with those that have just failed last. UNAVAILABLE if there is none.
  absl::StatusOr<std::vector<wire::Member>> Candidates(uint32_t shard, uint64_t turn,
                                                       absl::string_view preferred = "");
  // A turn that spreads calls evenly.
  uint64_t NextTurn() { return turns_++; }
  void NoteFailure(const wire::Member& member);
  // Has `call` try the candidates until one is not UNAVAILABLE.
  absl::Status TryEach(uint32_t shard, absl::FunctionRef<absl::Status(const wire::Member&)> call);

  // A call that ends with UNAVAILABLE when the member's lease does, or when `watch` says so.
  std::unique_ptr<Stream> Open(const wire::Member& member, const Message& first,
                               Watch watch = absl::OkStatus);
  // For calls that take no time.
  absl::Status Call(const wire::Member& member, const Message& request, Message& response);

 private:
  struct Peer {
    std::shared_ptr<Channel> channel;
    absl::Time failed_at = absl::InfinitePast();
  };

  absl::Status Register();
  void Poll();
  std::shared_ptr<Channel> ChannelTo(const wire::Member& member);

  Store& store_;
  const uint32_t shards_;
  const wire::Member self_;
  const Connect connect_;
  const Header authorization_;
  std::string address_;  // Set before the threads start.
  std::atomic<int64_t> lease_ = 0;
  std::atomic<uint64_t> turns_ = 0;
  std::atomic<bool> reaches_etcd_ = true;
  std::atomic<bool> stopping_ = false;
  absl::Status last_poll_;  // The poller's own.

  mutable Mutex mutex_;
  std::shared_ptr<const View> view_ ABSL_GUARDED_BY(mutex_);
  std::map<std::string, Peer> peers_ ABSL_GUARDED_BY(mutex_);  // By run.

  PeriodicThread renewer_;
  PeriodicThread poller_;
};

inline Watch UntilCancelled(IsCancelled cancelled) {
  return [cancelled = std::move(cancelled)] {
    return cancelled() ? absl::CancelledError("the client has gone") : absl::OkStatus();
  };
}

// Why a shard does not answer.
absl::Status ShardError(uint32_t shard, const absl::Status& last_failure);

}  // namespace sdm::server::cluster
