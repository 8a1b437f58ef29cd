#include "server/process/options.h"

#include <CLI/CLI.hpp>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "common/defaults.h"
#include "server/process/resources.h"

namespace sdm::server {
namespace {

// gRPC would take a missing port as 443, and wrap one that is too large.
std::string CheckAddress(const std::string& address) {
  const size_t colon = address.rfind(':');
  uint32_t port = 0;
  const bool valid = absl::StartsWith(address, "unix:") ||
                     (colon != std::string::npos && colon > 0 &&
                      absl::SimpleAtoi(address.substr(colon + 1), &port) && port <= UINT16_MAX);
  return valid ? "" : "give HOST:PORT, such as 127.0.0.1:50051 or 0.0.0.0:50051";
}

// An unset variable in a script must not turn a guard off.
std::string CheckFileName(const std::string& name) { return name.empty() ? "name a file" : ""; }

// Parses the arguments, with a flag added for each variable whose own flag is absent. Left to
// itself, CLI11 from 2.4 on ignores a variable that is invalid.
void ParseWithVariables(CLI::App& app, int argc, char** argv) {
  std::vector<std::string> arguments(argv + std::min(argc, 1), argv + argc);
  const auto given = [&](const std::string& flag) {
    return std::any_of(argv, argv + argc, [&](absl::string_view argument) {
      return argument.substr(0, argument.find('=')) == flag;
    });
  };
  for (const CLI::Option* option : app.get_options()) {
    const char* value = std::getenv(option->get_envname().c_str());
    if (value == nullptr || given(option->get_name()) || given("--help")) continue;
    if (*value != '\0') {
      arguments.insert(arguments.begin(), option->get_name() + "=" + value);
    } else if (absl::StartsWith(option->get_type_name(), "FILE")) {
      // Like an empty file name, it must not turn a guard off.
      throw CLI::ValidationError(option->get_envname(), "it is empty; name a file, or unset it");
    }
  }
  std::ranges::reverse(arguments);  // As CLI11 takes them.
  app.parse(arguments);
}

bool ParseShard(absl::string_view text, ClusterOptions& cluster) {
  constexpr uint32_t kMaxShards = 1024;
  const std::pair<absl::string_view, absl::string_view> numbers =
      absl::StrSplit(text, absl::MaxSplits('/', 1));
  return absl::SimpleAtoi(numbers.first, &cluster.shard) &&
         absl::SimpleAtoi(numbers.second, &cluster.shards) && cluster.shard < cluster.shards &&
         cluster.shards <= kMaxShards;
}

// `add` declares an option from its name, its variable and its help.
void AddClusterOptions(CLI::App& app, const auto& add, const CLI::Validator& size,
                       std::string& shard, ClusterOptions& cluster) {
  CLI::Option* etcd = add("etcd", cluster.etcd, "Join the cluster that these etcd members keep")
                          ->delimiter(',')
                          ->check(CheckAddress)
                          ->default_str("")
                          ->type_name("HOST:PORT,...")
                          ->group("Cluster");
  const auto option = [&](const std::string& name, auto& value, const std::string& help) {
    return add(name, value, help)->needs(etcd)->group("Cluster");
  };
  const auto file = [&](const std::string& name, std::string& path, const std::string& help) {
    return option(name, path, help)->check(CheckFileName)->type_name("FILE");
  };
  option("shard", shard, "This server is a replica of shard I, counted from 0, of N")
      ->check([&cluster](const std::string& text) {
        return ParseShard(text, cluster) ? "" : "give I/N, such as 0/2 or 1/2; N is at most 1024";
      })
      ->type_name("I/N");
  option("cluster", cluster.name, "Tells apart the clusters that share an etcd")
      ->check([](const std::string& name) {
        return name.empty() || absl::StrContains(name, '/') ? "give a name without a slash" : "";
      });
  option("advertise", cluster.advertise, "Where other servers call this one; by default --listen")
      ->check(CheckAddress)
      ->type_name("HOST:PORT");
  option("etcd-quota", cluster.etcd_quota, "etcd's --quota-backend-bytes; logs take a quarter")
      ->transform(size)
      ->check(CLI::Range(size_t{16'000'000}, size_t{1} << 40).description(""));
  option("etcd-user", cluster.etcd_user, "Log in to etcd, with SDM_ETCD_PASSWORD");
  file("etcd-ca", cluster.etcd_ca, "Call etcd over TLS, and trust this authority");
  CLI::Option* certificate =
      file("etcd-cert", cluster.etcd_certificate, "Show etcd this certificate");
  certificate->needs(file("etcd-key", cluster.etcd_key, "Its private key")->needs(certificate));
  file("peer-ca", cluster.peer_ca, "Who signed the other servers; by default --tls-client-ca")
      ->needs("--tls-cert");
  app.add_flag("--allow-cleartext-cluster", cluster.allow_cleartext,
               "Call etcd and other servers without TLS, even off loopback")
      ->envname("SDM_ALLOW_CLEARTEXT_CLUSTER")
      ->needs(etcd)
      ->group("Cluster");
}

}  // namespace

std::variant<Options, int> ParseOptions(int argc, char** argv) {
  Options options{.listen = kDefaultAddress,
                  .data_dir = DefaultDataDirectory(),
                  .threads = UsableCpus(),
                  // The rest is for calls in flight, and for the system.
                  .memory_budget = UsableRamBytes() / 4 * 3};
  CLI::App app("Hosts named Sparse Distributed Memories over gRPC.", "sdm-server");
  app.set_version_flag("--version", "sdm-server " SDM_VERSION);
  app.footer(
      "Tokens can also come from SDM_ADMIN_TOKEN, SDM_READ_WRITE_TOKEN and SDM_READ_ONLY_TOKEN.\n"
      "Off loopback a token is required; if none is given, one is generated into "
      "DATA-DIR/token.\n\n"
      "Examples:\n"
      "  sdm-server\n"
      "  sdm-server --listen 0.0.0.0:50051 --data-dir /var/lib/sdm --memory-budget 8GB\n"
      "  sdm-server --etcd 127.0.0.1:2379 --shard 0/2");
  const auto add = [&](const std::string& name, auto& value, const std::string& help) {
    return app.add_option("--" + name, value, help)
        ->envname("SDM_" + absl::AsciiStrToUpper(absl::StrReplaceAll(name, {{"-", "_"}})))
        ->capture_default_str();
  };
  const CLI::Validator size = CLI::AsSizeValue(/*kb_is_1000=*/true).description("SIZE");

  add("listen", options.listen, "The address to serve on; port 0 picks a free one")
      ->check(CheckAddress)
      ->type_name("HOST:PORT");
  add("data-dir", options.data_dir, "Where the memories are kept")
      ->required(options.data_dir.empty())
      ->type_name("DIR");
  add("threads", options.threads, "The size of the pool that all memories share")
      ->check(CLI::Range(1, 1024));
  add("memory-budget", options.memory_budget, "The RAM for all memories together, such as 8GB")
      ->transform(size);
  add("max-memories", options.max_memories, "The most memories")->check(CLI::Range(1, 1'000'000));
  add("max-calls", options.max_calls, "The most calls in flight")->check(CLI::Range(1, 10'000));
  // For tests, and so in no group of the help.
  add("snapshot-log-bytes", options.snapshot_log_bytes, "")->transform(size)->group("");
  add("access-file", options.access_file, "Lines of ROLE TOKEN: read-only, read-write or admin")
      ->check(CheckFileName)
      ->type_name("FILE");
  CLI::Option* certificate =
      add("tls-cert", options.tls.certificate, "Serve TLS with this PEM certificate chain");
  CLI::Option* key = add("tls-key", options.tls.key, "The certificate's private key");
  certificate->check(CheckFileName)->type_name("FILE")->needs(key);
  key->check(CheckFileName)->type_name("FILE")->needs(certificate);
  add("tls-client-ca", options.tls.client_ca, "Admit only clients that this authority signed")
      ->check(CheckFileName)
      ->type_name("FILE")
      ->needs(certificate);
  add("instruction-set", options.instruction_set, "Use this one, such as AVX2, and not the best");
  add("metrics-listen", options.metrics_listen, "Serve Prometheus metrics here, at /metrics")
      ->check(CheckAddress)
      ->type_name("HOST:PORT");
  add("log-format", options.log_format, "The form of the lines on standard error")
      ->check(CLI::IsMember({"text", "json"}));
  add("log-level", options.log_level, "The least that is logged; debug shows every call")
      ->check(CLI::IsMember({"debug", "info", "warning", "error"}));
  std::string shard = "0/1";
  AddClusterOptions(app, add, size, shard, options.cluster);

  try {
    ParseWithVariables(app, argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  return options;
}

}  // namespace sdm::server
