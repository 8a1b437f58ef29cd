#include "server/metrics.h"

#include <microhttpd.h>
#include <netdb.h>
#include <prometheus/counter.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>
#include <prometheus/text_serializer.h>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "absl/time/clock.h"
#include "common/defaults.h"
#include "common/status_macros.h"
#include "server/memory/registry.h"
#include "server/process/logging.h"
#include "server/rpc/routes.h"
#include "server/rpc/tokens.h"
#include "server/storage/file.h"

namespace sdm::server {
namespace {

// As `sdm list` spells it.
std::string HealthWord(v1::Memory::Health health) {
  const std::string name = absl::AsciiStrToLower(v1::Memory::Health_Name(health));
  return absl::StrReplaceAll(name, {{"health_", ""}, {"_", "-"}});
}

// The figures of one scrape. They are read afresh, so a deleted memory leaves no series behind.
class Scrape {
 public:
  Scrape(const Registry& registry, absl::Time start) {
    Gauge("sdm_start_time_seconds", "When the server began to serve.", {},
          absl::ToUnixSeconds(start));
    const Budget& budget = registry.host().budget;
    Gauge("sdm_budget_bytes", "The RAM that all memories may take.", {}, budget.limit());
    Gauge("sdm_reserved_bytes", "How much of the budget is taken.", {}, budget.reserved());
    Gauge("sdm_ready", "1 while the health check passes.", {}, registry.IsReady());
    for (const Listing& listing : registry.List("", SIZE_MAX)) AddMemory(listing);
  }

  std::vector<prometheus::MetricFamily> Collect() const { return figures_.Collect(); }

 private:
  using Labels = prometheus::Labels;

  void Gauge(const char* name, const char* help, const Labels& labels, auto value) {
    prometheus::BuildGauge().Name(name).Help(help).Register(figures_).Add(labels).Set(
        static_cast<double>(value));
  }

  void Counter(const char* name, const char* help, const Labels& labels, uint64_t value) {
    prometheus::BuildCounter().Name(name).Help(help).Register(figures_).Add(labels).Increment(
        static_cast<double>(value));
  }

  void AddMemory(const Listing& listing) {
    v1::Memory memory;
    DescribeInList(listing, /*with_usage=*/false, memory);
    const Labels labels = {{"memory", memory.name()}, {"kind", memory.kind()}};
    Gauge("sdm_memory_serving", "0 if the memory is read-only or set aside.", labels,
          memory.state() == v1::Memory::STATE_SERVING);
    Labels with_health = labels;
    with_health["health"] = HealthWord(memory.health());
    Gauge("sdm_memory_health", "1, with the memory's health as a label.", with_health, 1);
    if (!listing.memory.ok()) return;

    const Vitals vitals = (*listing.memory)->vitals();
    Gauge("sdm_memory_ram_bytes", "The RAM reserved for the memory.", labels, vitals.ram_bytes);
    Gauge("sdm_memory_log_bytes", "The changes that a restart would replay.", labels,
          vitals.log_bytes);
    Gauge("sdm_memory_snapshot_age_seconds", "The time since the memory's last snapshot.", labels,
          absl::ToDoubleSeconds(absl::Now() - vitals.snapshot_time));
    if (vitals.load) {
      Gauge("sdm_memory_load_ratio", "Writes over the estimated capacity.", labels, *vitals.load);
    }
    for (const ScoreFigure& score : vitals.scores) {
      Labels of_score = labels;
      of_score["measure"] = score.measure;
      of_score["window"] = score.is_recent ? "recent" : "lifetime";
      Gauge("sdm_memory_score", "How well rows were predicted.", of_score, score.value);
    }
    Counter("sdm_memory_changes_total", "The changes that the memory has logged.", labels,
            vitals.position);

    const UseCounts usage = (*listing.memory)->usage();
    Counter("sdm_memory_reads_total", "The calls that read the memory.", labels, usage.reads);
    Counter("sdm_memory_writes_total", "The calls that asked to change the memory.", labels,
            usage.writes);
    if (usage.last_use) {
      Gauge("sdm_memory_last_use_timestamp_seconds", "When the last read or write began.", labels,
            absl::ToDoubleSeconds(*usage.last_use - absl::UnixEpoch()));
    }
  }

  prometheus::Registry figures_;
};

std::string PasswordOf(MHD_Connection* connection) {
  char* password = nullptr;
  MHD_free(MHD_basic_auth_get_username_password(connection, &password));
  const absl::Cleanup release = [&] { MHD_free(password); };
  return password == nullptr ? "" : password;
}

MHD_Result Reply(MHD_Connection* connection, unsigned code, std::string text) {
  MHD_Response* response =
      MHD_create_response_from_buffer(text.size(), text.data(), MHD_RESPMEM_MUST_COPY);
  if (response == nullptr) return MHD_NO;
  const absl::Cleanup release = [&] { MHD_destroy_response(response); };
  MHD_add_response_header(response, "Content-Type", "text/plain; version=0.0.4; charset=utf-8");
  if (code == MHD_HTTP_UNAUTHORIZED) {
    MHD_add_response_header(response, "WWW-Authenticate", "Basic realm=\"sdm\"");
  }
  return MHD_queue_response(connection, code, response);
}

// Serves GET /metrics over HTTP or HTTPS, from one thread of its own. A scrape needs a token, if
// the server has any, as the password of basic authentication.
class ExposedMetrics final : public Metrics {
 public:
  ExposedMetrics(const Tokens& tokens, const Registry& registry)
      : tokens_(tokens), registry_(registry) {}

  absl::Status Listen(const std::string& address, const TlsFiles& tls) {
    constexpr unsigned kMaxConnections = 32;
    constexpr unsigned kIdleSeconds = 30;
    const auto refuse = [&](absl::string_view why) {
      return absl::UnavailableError(absl::StrCat("cannot serve metrics on ", address, ": ", why));
    };
    const size_t colon = address.rfind(':');
    std::string host(absl::StripSuffix(absl::StripPrefix(address.substr(0, colon), "["), "]"));
    if (host == "localhost") host = "127.0.0.1";
    const addrinfo hints{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
    addrinfo* found = nullptr;
    if (getaddrinfo(host.c_str(), address.c_str() + colon + 1, &hints, &found) != 0) {
      return refuse("give an IP address or a name of this machine, and a port");
    }
    const absl::Cleanup release = [&] { freeaddrinfo(found); };
    unsigned flags = MHD_USE_AUTO_INTERNAL_THREAD | MHD_USE_ITC;
    // As for --listen, [::] takes IPv4 too.
    if (found->ai_family == AF_INET6) flags |= MHD_USE_DUAL_STACK;
    // A scraper on loopback needs no TLS. MHD_OPTION_END leaves the rest of a list unread.
    const bool https = !tls.certificate.empty() && !IsLoopback(address);
    if (https) {
      flags |= MHD_USE_TLS;
      SDM_ASSIGN_OR_RETURN(certificate_, ReadTextFile(tls.certificate));
      SDM_ASSIGN_OR_RETURN(key_, ReadTextFile(tls.key));
    }
    daemon_.reset(MHD_start_daemon(
        flags, 0, nullptr, nullptr, Answer, this, MHD_OPTION_SOCK_ADDR, found->ai_addr,
        MHD_OPTION_CONNECTION_LIMIT, kMaxConnections, MHD_OPTION_CONNECTION_TIMEOUT, kIdleSeconds,
        https ? MHD_OPTION_HTTPS_MEM_CERT : MHD_OPTION_END, certificate_.c_str(),
        MHD_OPTION_HTTPS_MEM_KEY, key_.c_str(), MHD_OPTION_END));
    if (daemon_ == nullptr)
      return refuse(absl::StrCat("the port is in use, or the address is not this machine's",
                                 https ? ", or the TLS files are not a PEM pair" : ""));
    LogInfo(absl::StrCat("metrics on port ",
                         MHD_get_daemon_info(daemon_.get(), MHD_DAEMON_INFO_BIND_PORT)->port));
    return absl::OkStatus();
  }

  void RecordCall(const std::string& method, absl::StatusCode code, absl::Duration taken) override {
    static const prometheus::Histogram::BucketBoundaries kSeconds = {
        0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5, 30};
    counts_.Add({{"method", method}, {"code", absl::StatusCodeToString(code)}}).Increment();
    durations_.Add({{"method", method}}, kSeconds).Observe(absl::ToDoubleSeconds(taken));
  }

 private:
  // Answers as soon as the headers are in, which also closes the connection afterwards.
  static MHD_Result Answer(void* metrics, MHD_Connection* connection, const char* path,
                           const char* method, const char* /*version*/, const char* /*body*/,
                           size_t* /*body_bytes*/, void** /*state*/) {
    const auto& self = *static_cast<const ExposedMetrics*>(metrics);
    if (absl::string_view(path) != "/metrics") {
      return Reply(connection, MHD_HTTP_NOT_FOUND, "the metrics are at /metrics\n");
    }
    if (const absl::string_view verb = method; verb != "GET" && verb != "HEAD") {
      return Reply(connection, MHD_HTTP_METHOD_NOT_ALLOWED, "use GET\n");
    }
    if (!self.tokens_.Authorize("Bearer " + PasswordOf(connection), Role::kReadOnly).ok()) {
      return Reply(connection, MHD_HTTP_UNAUTHORIZED, "give a token as the password\n");
    }
    const prometheus::TextSerializer text;
    return Reply(connection, MHD_HTTP_OK,
                 text.Serialize(self.calls_.Collect()) +
                     text.Serialize(Scrape(self.registry_, self.start_).Collect()));
  }

  const Tokens& tokens_;
  const Registry& registry_;
  const absl::Time start_ = absl::Now();
  std::string certificate_;
  std::string key_;
  prometheus::Registry calls_;
  prometheus::Family<prometheus::Counter>& counts_ =
      prometheus::BuildCounter().Name("sdm_calls_total").Help("Finished calls.").Register(calls_);
  prometheus::Family<prometheus::Histogram>& durations_ = prometheus::BuildHistogram()
                                                              .Name("sdm_call_duration_seconds")
                                                              .Help("Time in the server, per call.")
                                                              .Register(calls_);
  // Last, so that it stops first.
  std::unique_ptr<MHD_Daemon, void (*)(MHD_Daemon*)> daemon_{nullptr, MHD_stop_daemon};
};

// Metrics must be open no wider than the API.
absl::Status CheckExposure(const Options& options, const Tokens& tokens) {
  const auto refuse = [&](absl::string_view why) {
    return absl::InvalidArgumentError(
        absl::StrCat("--metrics-listen ", options.metrics_listen, " ", why));
  };
  if (!options.tls.client_ca.empty() && tokens.empty()) {
    return refuse("cannot ask for a certificate as the API does; give the server a token too");
  }
  if (IsLoopback(options.metrics_listen)) return absl::OkStatus();
  if (IsLoopback(options.listen)) return refuse("is open to more machines than --listen");
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::unique_ptr<Metrics>> Metrics::Start(const Options& options,
                                                        const Tokens& tokens,
                                                        const Registry& registry) {
  const std::string& address = options.metrics_listen;
  if (address.empty()) return std::make_unique<Metrics>();
  SDM_RETURN_IF_ERROR(CheckExposure(options, tokens));
  auto metrics = std::make_unique<ExposedMetrics>(tokens, registry);
  SDM_RETURN_IF_ERROR(metrics->Listen(address, options.tls));
  return metrics;
}

}  // namespace sdm::server
