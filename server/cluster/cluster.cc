#include "server/cluster/cluster.h"

#include <gnu/libc-version.h>

#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "absl/time/clock.h"
#include "common/defaults.h"
#include "common/random_id.h"
#include "core/base/instruction_set.h"
#include "server/binary/fixed_model.h"
#include "server/cluster/etcd/etcd.h"
#include "server/cluster/replicas/maintenance.h"
#include "server/cluster/routes/cluster_registry.h"
#include "server/cluster/routes/router.h"
#include "server/process/logging.h"

namespace sdm::server {
namespace {

using namespace cluster;  // NOLINT(google-build-using-namespace): this file assembles that one.

// Says which cluster and shard the data directory belongs to.
constexpr char kMemberFile[] = "cluster";

absl::StatusOr<ClientTls> ReadTls(bool enabled, const std::string& authority,
                                  const std::string& certificate, const std::string& key) {
  const auto read = [](const std::string& path) {
    return path.empty() ? absl::StatusOr<std::string>("") : ReadTextFile(path);
  };
  ClientTls tls{.enabled = enabled};
  SDM_ASSIGN_OR_RETURN(tls.authority, read(authority));
  SDM_ASSIGN_OR_RETURN(tls.certificate, read(certificate));
  SDM_ASSIGN_OR_RETURN(tls.key, read(key));
  return tls;
}

absl::Status CheckPrivate(const ClusterOptions& options, const std::string& address, bool tls) {
  if (tls || IsLoopback(address) || options.allow_cleartext) return absl::OkStatus();
  return absl::FailedPreconditionError(absl::StrCat(
      "the cluster's token and data would travel to ", address,
      " in the clear; use TLS or, on a network that you trust, --allow-cleartext-cluster"));
}

absl::StatusOr<Etcd::Settings> EtcdSettings(const ClusterOptions& options) {
  Etcd::Settings settings{.user = options.etcd_user,
                          .password = EnvironmentVariable("SDM_ETCD_PASSWORD")};
  bool tls = !options.etcd_ca.empty() || !options.etcd_certificate.empty();
  for (absl::string_view endpoint : options.etcd) {
    tls = absl::ConsumePrefix(&endpoint, "https://") || tls;
    settings.endpoints.emplace_back(absl::StripPrefix(endpoint, "http://"));
  }
  for (const std::string& endpoint : settings.endpoints)
    SDM_RETURN_IF_ERROR(CheckPrivate(options, endpoint, tls));
  SDM_ASSIGN_OR_RETURN(settings.tls,
                       ReadTls(tls, options.etcd_ca, options.etcd_certificate, options.etcd_key));
  return settings;
}

absl::Status CheckAddresses(const Options& options, const Tokens& tokens) {
  const std::string& advertised =
      options.cluster.advertise.empty() ? options.listen : options.cluster.advertise;
  if (absl::StartsWith(advertised, "0.0.0.0:") || absl::StartsWith(advertised, "[::]:")) {
    return absl::InvalidArgumentError(
        absl::StrCat("other servers cannot call ", advertised,
                     "; give this server's own address as --advertise"));
  }
  if (tokens.empty() && !IsLoopback(options.listen)) {
    return absl::InvalidArgumentError(
        "off loopback, give all the servers of a cluster one SDM_ADMIN_TOKEN or --access-file");
  }
  return CheckPrivate(options.cluster, advertised, !options.tls.certificate.empty());
}

// Another cluster would take the folders for leftovers, and another shard could not use them.
absl::Status ClaimDirectory(const DataDirectory& directory, const wire::ClusterConfig& config,
                            uint32_t shard) {
  const std::filesystem::path path = directory.root() / kMemberFile;
  const std::string own =
      absl::StrCat("shard ", shard, "/", config.shards(), " of cluster ", config.id());
  if (Cluster::CheckNotOurs(directory).ok()) {
    return ReplaceFile(path, [&](ByteSink& file) { return file.Append(own); });
  }
  SDM_ASSIGN_OR_RETURN(const std::string found, ReadTextFile(path));
  if (found == own) return absl::OkStatus();
  return absl::FailedPreconditionError(
      absl::StrCat("the data directory belongs to ", found, ", and this is ", own,
                   "; check --etcd, --cluster and --shard, or use an empty --data-dir"));
}

wire::Member NewMember(uint32_t shard) {
  wire::Member self;
  self.set_run(RandomId());
  self.set_shard(shard);
  self.set_arithmetic(absl::StrCat("sdm " SDM_VERSION " (compiler " __VERSION__ ", glibc ",
                                   gnu_get_libc_version(), ") with ", CurrentInstructionSet()));
  return self;
}

SnapshotReader::Loader PartLoader(Share share) {
  return [share](StateReader& in, uint32_t version, ThreadPool& pool) {
    return FixedModel::LoadPart(in, version, share, pool);
  };
}

// Repeats `step` for as long as etcd is unavailable.
absl::Status WaitForEtcd(const IsCancelled& stopping, absl::FunctionRef<absl::Status()> step) {
  for (bool said = false; !stopping(); said = true) {
    absl::Status status = step();
    if (!absl::IsUnavailable(status)) return status;
    if (!said) LogError(absl::StrCat("waiting for etcd to answer; ", status.message()));
    absl::SleepFor(absl::Milliseconds(200));
  }
  return absl::CancelledError("stopping");
}

class JoinedCluster final : public Cluster {
 public:
  JoinedCluster(const Options& options, DataDirectory directory, const Host& host,
                const Routes& ordinary, std::unique_ptr<Etcd> etcd, std::unique_ptr<Store> store,
                const wire::ClusterConfig& config, const ClientTls& peer_tls)
      : options_(options),
        directory_(std::move(directory)),
        host_(host),
        etcd_(std::move(etcd)),
        store_(std::move(store)),
        members_(*store_, config, NewMember(options.cluster.shard),
                 [peer_tls](const std::string& address) { return Channel::To(address, peer_tls); }),
        // The rest of the quota is for what etcd has not compacted yet, and for gaps in its file.
        replicas_(directory_.root() / "replicas", host,
                  PartLoader({options.cluster.shard, config.shards()}), *store_, members_,
                  options.cluster.etcd_quota / 4),
        node_{host_, options.max_memories, *store_, members_, replicas_, ordinary},
        registry_(node_),
        router_(node_),
        maintenance_(replicas_, members_, options.snapshot_log_bytes) {}

  ~JoinedCluster() override {
    etcd_->StopRetrying();
    members_.Leave();
  }

  // What is not on the disk is copied later, while the siblings answer for it.
  absl::Status LoadReplicas() {
    SDM_ASSIGN_OR_RETURN(const std::shared_ptr<const View> view, members_.FreshView());
    for (const auto& [name, listed] : view->memories) {
      if (!HasShare(listed.entry(), node_.shard())) continue;
      replicas_.Recover(listed.entry(), /*announced=*/false).IgnoreError();
    }
    return absl::OkStatus();
  }

  Registry& registry() override { return registry_; }
  const Routes& routes() const override { return router_.routes(); }

  absl::Status Announce(const std::string& address) override {
    const std::string& advertised =
        options_.cluster.advertise.empty() ? address : options_.cluster.advertise;
    SDM_RETURN_IF_ERROR(members_.Announce(advertised));
    LogInfo(absl::StrCat("joined as ", advertised, ", a replica of shard ", node_.shard(), "/",
                         node_.shards()));
    maintenance_.Start();
    return absl::OkStatus();
  }

 private:
  const Options& options_;
  const DataDirectory directory_;
  const Host host_;
  const std::unique_ptr<Etcd> etcd_;
  const std::unique_ptr<Store> store_;
  Membership members_;
  Replicas replicas_;
  const Node node_;
  ClusterRegistry registry_;
  Router router_;
  Maintenance maintenance_;
};

}  // namespace

absl::Status Cluster::CheckNotOurs(const DataDirectory& directory) {
  std::error_code error;
  if (!std::filesystem::exists(directory.root() / kMemberFile, error) && !error)
    return absl::OkStatus();
  return absl::FailedPreconditionError(
      "the data directory belongs to a cluster; give --etcd and --shard, or another --data-dir");
}

absl::StatusOr<std::unique_ptr<Cluster>> Cluster::Join(const Options& options,
                                                       DataDirectory directory, const Host& host,
                                                       const Routes& ordinary, Tokens& tokens,
                                                       const IsCancelled& stopping) {
  SDM_RETURN_IF_ERROR(CheckAddresses(options, tokens));
  SDM_ASSIGN_OR_RETURN(const std::vector<std::string> single_ids, directory.MemoryIds());
  if (!single_ids.empty()) {
    return absl::FailedPreconditionError(
        "the data directory holds a single server's memories; use an empty --data-dir, and move "
        "them with sdm backup and sdm restore");
  }
  const TlsFiles& tls = options.tls;
  SDM_ASSIGN_OR_RETURN(
      ClientTls peer_tls,
      ReadTls(!tls.certificate.empty(),
              options.cluster.peer_ca.empty() ? tls.client_ca : options.cluster.peer_ca,
              tls.certificate, tls.key));
  SDM_ASSIGN_OR_RETURN(Etcd::Settings settings, EtcdSettings(options.cluster));
  auto etcd = std::make_unique<Etcd>(std::move(settings));
  auto store = std::make_unique<Store>(*etcd, options.cluster.name);
  wire::ClusterConfig config;
  SDM_RETURN_IF_ERROR(WaitForEtcd(stopping, [&]() -> absl::Status {
    SDM_ASSIGN_OR_RETURN(config, store->Open(options.cluster.shards));
    return absl::OkStatus();
  }));
  SDM_RETURN_IF_ERROR(ClaimDirectory(directory, config, options.cluster.shard));
  tokens.AdmitNodes(config.node_token());
  auto joined =
      std::make_unique<JoinedCluster>(options, std::move(directory), host, ordinary,
                                      std::move(etcd), std::move(store), config, peer_tls);
  SDM_RETURN_IF_ERROR(WaitForEtcd(stopping, [&] { return joined->LoadReplicas(); }));
  return joined;
}

}  // namespace sdm::server
