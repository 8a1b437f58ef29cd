#include <grpc/support/log.h>
#include <sys/stat.h>

#include <csignal>

#include "absl/strings/str_cat.h"
#include "common/byte_size.h"
#include "common/defaults.h"
#include "core/base/instruction_set.h"
#include "server/cluster/cluster.h"
#include "server/kinds.h"
#include "server/memory/local_registry.h"
#include "server/metrics.h"
#include "server/process/logging.h"
#include "server/process/options.h"
#include "server/process/resources.h"
#include "server/rpc/grpc_server.h"
#include "server/rpc/routes.h"

namespace sdm::server {
namespace {

// Call before any thread starts, so that all inherit the mask and only sigwait sees these.
sigset_t BlockStopSignals() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  return signals;
}

bool StopIsPending() {
  sigset_t pending;
  sigpending(&pending);
  return sigismember(&pending, SIGINT) == 1 || sigismember(&pending, SIGTERM) == 1;
}

void LogGrpcLine(gpr_log_func_args* line) {
  const auto log = line->severity == GPR_LOG_SEVERITY_ERROR ? LogWarning : LogInfo;
  log(absl::StrCat("gRPC: ", line->message));
}

absl::Status Serve(const Options& options) {
  const sigset_t stop_signals = BlockStopSignals();
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);  // A file size limit then fails the write, and not the process.
  umask(077);
  RaiseOpenFileLimit();
  LimitHeapArenas(options.threads);
  if (!options.instruction_set.empty()) {
    SDM_RETURN_IF_ERROR(UseInstructionSet(options.instruction_set));
  }

  SDM_ASSIGN_OR_RETURN(DataDirectory directory, DataDirectory::Lock(options.data_dir));
  LogInfo(absl::StrCat("data in ", directory.root().string(), "; ", options.threads, " threads, ",
                       CurrentInstructionSet(), ", memory budget ",
                       ByteSize(options.memory_budget)));
  const bool single = options.cluster.etcd.empty();
  SDM_ASSIGN_OR_RETURN(Tokens tokens, Tokens::Load(options.access_file));
  // A token that each server of a cluster made up for itself would be of no use.
  if (single && tokens.empty()) {
    SDM_RETURN_IF_ERROR(
        tokens.AddGenerated(directory.root() / kTokenFileName, !IsLoopback(options.listen)));
  }
  ThreadPool pool(options.threads);
  Budget budget(options.memory_budget);
  const Host host{kAllKinds, pool, budget};
  Routes routes;
  AddAllRoutes(routes);

  std::unique_ptr<LocalRegistry> local;
  std::unique_ptr<Cluster> cluster;
  if (single) {
    SDM_RETURN_IF_ERROR(Cluster::CheckNotOurs(directory));
    SDM_ASSIGN_OR_RETURN(local,
                         LocalRegistry::Open(std::move(directory), host,
                                             {options.max_memories, options.snapshot_log_bytes}));
  } else {
    SDM_ASSIGN_OR_RETURN(
        cluster, Cluster::Join(options, std::move(directory), host, routes, tokens, StopIsPending));
  }
  Registry& registry = single ? *local : cluster->registry();
  SDM_ASSIGN_OR_RETURN(const auto metrics, Metrics::Start(options, tokens, registry));
  SDM_ASSIGN_OR_RETURN(
      const auto server,
      GrpcServer::Start(options, single ? routes : cluster->routes(), tokens, registry, *metrics));
  if (!single) SDM_RETURN_IF_ERROR(cluster->Announce(server->address()));
  LogInfo(absl::StrCat("listening on ", server->address()));

  int signal = 0;
  sigwait(&stop_signals, &signal);
  LogInfo("stopping");
  return absl::OkStatus();
}

}  // namespace
}  // namespace sdm::server

int main(int argc, char** argv) {
  namespace server = sdm::server;
  const std::variant<server::Options, int> parsed = server::ParseOptions(argc, argv);
  if (const int* exit_code = std::get_if<int>(&parsed)) return *exit_code;
  const auto& options = std::get<server::Options>(parsed);
  server::StartLogging(options.log_level, options.log_format == "json");
  gpr_set_log_function(server::LogGrpcLine);
  const absl::Status status = server::Serve(options);
  if (!status.ok() && !absl::IsCancelled(status)) {
    server::LogError(status.message());
    return 1;
  }
  server::LogInfo("stopped");
  return 0;
}
