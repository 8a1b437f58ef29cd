#include "client/src/servers.h"

#include <grpcpp/grpcpp.h>
#include <netdb.h>

#include <algorithm>
#include <fstream>
#include <map>
#include <sstream>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "common/defaults.h"
#include "common/status_macros.h"

namespace sdm::client {
namespace {

absl::StatusOr<std::string> ReadPem(const std::string& path) {
  if (path.empty()) return "";
  std::ostringstream text;
  if (text << std::ifstream(path).rdbuf()) return text.str();
  return absl::InvalidArgumentError(absl::StrCat("cannot read the TLS file ", path));
}

// Empty for the system's own file, which gRPC finds.
std::string AuthoritiesFile(const ConnectionOptions& options) {
  std::string path = options.tls_ca_file;
  for (const char* variable : {"GRPC_DEFAULT_SSL_ROOTS_FILE_PATH", "SSL_CERT_FILE"}) {
    if (path.empty()) path = EnvironmentVariable(variable);
  }
  return path;
}

absl::StatusOr<std::shared_ptr<grpc::ChannelCredentials>> Credentials(
    const ConnectionOptions& options) {
  if (!UsesTls(options)) return grpc::InsecureChannelCredentials();
  if (options.tls_cert_file.empty() != options.tls_key_file.empty()) {
    return absl::InvalidArgumentError("a TLS certificate and its key go together; give both");
  }
  grpc::SslCredentialsOptions tls;
  SDM_ASSIGN_OR_RETURN(tls.pem_root_certs, ReadPem(AuthoritiesFile(options)));
  SDM_ASSIGN_OR_RETURN(tls.pem_cert_chain, ReadPem(options.tls_cert_file));
  SDM_ASSIGN_OR_RETURN(tls.pem_private_key, ReadPem(options.tls_key_file));
  return grpc::SslCredentials(tls);
}

// A comma in one of gRPC's own forms is gRPC's to read.
absl::StatusOr<std::vector<std::string>> SplitTargets(const std::string& list) {
  for (const char* scheme : {"unix:", "ipv4:", "ipv6:"}) {
    if (absl::StartsWith(list, scheme)) return std::vector{list};
  }
  std::vector<std::string> targets = absl::StrSplit(list, ',');
  for (std::string& target : targets) {
    absl::StripAsciiWhitespace(&target);
    if (target.empty()) return absl::InvalidArgumentError("an address of a server is empty");
  }
  return targets;
}

// A name with one IPv4 and one IPv6 address is one server.
bool HasSeveralAddresses(absl::string_view target) {
  if (IsLoopback(target)) return false;
  if (absl::StartsWith(target, "ipv4:") || absl::StartsWith(target, "ipv6:")) {
    return absl::StrContains(target, ',');
  }
  absl::ConsumePrefix(&target, "dns:///");
  const std::string host(target.substr(0, target.rfind(':')));
  const addrinfo hints{.ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (getaddrinfo(host.c_str(), nullptr, &hints, &found) != 0) return false;
  std::map<int, int> by_family;
  for (const addrinfo* each = found; each != nullptr; each = each->ai_next) {
    ++by_family[each->ai_family];
  }
  freeaddrinfo(found);
  return by_family[AF_INET] > 1 || by_family[AF_INET6] > 1;
}

}  // namespace

bool UsesTls(const ConnectionOptions& options) {
  return options.tls || !options.tls_ca_file.empty() || !options.tls_cert_file.empty() ||
         !options.tls_key_file.empty() || !options.tls_server_name.empty();
}

absl::StatusOr<std::unique_ptr<Servers>> Servers::From(const ConnectionOptions& options) {
  // gRPC aborts the process on a header that it cannot send.
  if (!std::ranges::all_of(options.token, absl::ascii_isgraph)) {
    return absl::InvalidArgumentError("the token must be one word of ASCII characters");
  }
  std::unique_ptr<Servers> servers(new Servers);
  SDM_ASSIGN_OR_RETURN(servers->targets_, SplitTargets(options.server));
  if (!options.token.empty() && !UsesTls(options) && !options.allow_cleartext_token &&
      !std::ranges::all_of(servers->targets_, IsLoopback)) {
    return absl::FailedPreconditionError(
        absl::StrCat("the token would travel to ", options.server,
                     " in the clear; use TLS or, on a network that you trust, allow it "
                     "(--allow-cleartext-token)"));
  }
  // Never undone: after a large upload, gRPC can take 10 s to shut down with its last channel.
  static std::once_flag started;
  std::call_once(started, grpc_init);
  SDM_ASSIGN_OR_RETURN(servers->credentials_, Credentials(options));
  servers->tls_server_name_ = options.tls_server_name;
  return servers;
}

Servers::Channel Servers::Current() {
  const MutexLock lock(mutex_);
  if (channel_ == nullptr) channel_ = Open(targets_[index_]);
  return channel_;
}

void Servers::MoveOn(const Channel& failed) {
  const MutexLock lock(mutex_);
  if (channel_ != failed) return;
  channel_ = nullptr;
  index_ = (index_ + 1) % targets_.size();
}

Servers::Channel Servers::Open(const std::string& target) const {
  grpc::ChannelArguments arguments;
  // http_proxy captures even localhost.
  if (IsLoopback(target)) arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  if (!tls_server_name_.empty()) arguments.SetSslTargetNameOverride(tls_server_name_);
  const bool spread = HasSeveralAddresses(target);
  if (spread) arguments.SetLoadBalancingPolicyName("round_robin");
  // A server that has gone silent is left soon if there is another. The only one gets time, since
  // the cause may be a slow link.
  const bool has_others = spread || targets_.size() > 1;
  const int silence_ms = has_others ? 3'000 : 20'000;
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, has_others ? 2'000 : 10'000);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, silence_ms);
  arguments.SetInt("grpc.http2.ping_timeout_ms", silence_ms);       // The same, in later releases.
  arguments.SetInt(GRPC_ARG_MIN_RECONNECT_BACKOFF_MS, silence_ms);  // Limits a connect.
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 1000);
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  arguments.SetInt(GRPC_ARG_ENABLE_CHANNELZ, 0);
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  return grpc::CreateCustomChannel(target, credentials_, arguments);
}

}  // namespace sdm::client
