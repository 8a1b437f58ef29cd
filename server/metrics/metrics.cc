#include "server/metrics/metrics.h"

#include <prometheus/counter.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>
#include <prometheus/text_serializer.h>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/time/clock.h"
#include "common/defaults.h"
#include "common/status_macros.h"
#include "server/access/tokens.h"
#include "server/memory/registry.h"
#include "server/metrics/metrics_endpoint.h"
#include "server/process/logging.h"
#include "server/rpc/routes.h"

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
  explicit Scrape(const Registry& registry) {
    const Budget& budget = registry.host().budget;
    Gauge("sdm_budget_bytes", "The RAM that all memories may take.", {}, budget.limit());
    Gauge("sdm_reserved_bytes", "How much of the budget is taken.", {}, budget.reserved());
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

class ExposedMetrics final : public Metrics {
 public:
  absl::Status Listen(const std::string& address, const Tokens& tokens, const Registry& registry) {
    prometheus::BuildGauge()
        .Name("sdm_start_time_seconds")
        .Help("When the server began to serve.")
        .Register(process_)
        .Add({})
        .SetToCurrentTime();
    const auto render = [this, &registry] {
      const prometheus::TextSerializer text;
      return text.Serialize(process_.Collect()) + text.Serialize(Scrape(registry).Collect());
    };
    SDM_ASSIGN_OR_RETURN(endpoint_, MetricsEndpoint::Start(address, tokens, render));
    LogInfo(absl::StrCat("metrics on port ", endpoint_->port()));
    return absl::OkStatus();
  }

  void RecordCall(const std::string& method, absl::StatusCode code, absl::Duration taken) override {
    static const prometheus::Histogram::BucketBoundaries kSeconds = {
        0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5, 30};
    counts_.Add({{"method", method}, {"code", absl::StatusCodeToString(code)}}).Increment();
    durations_.Add({{"method", method}}, kSeconds).Observe(absl::ToDoubleSeconds(taken));
  }

 private:
  prometheus::Registry process_;
  prometheus::Family<prometheus::Counter>& counts_ =
      prometheus::BuildCounter().Name("sdm_calls_total").Help("Finished calls.").Register(process_);
  prometheus::Family<prometheus::Histogram>& durations_ = prometheus::BuildHistogram()
                                                              .Name("sdm_call_duration_seconds")
                                                              .Help("Time in the server, per call.")
                                                              .Register(process_);
  std::unique_ptr<MetricsEndpoint> endpoint_;  // Last, so that it stops first.
};

// Metrics are plain HTTP, and must be open no wider than the API.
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
  if (!options.tls.certificate.empty()) {
    return refuse("has no TLS, and the API has; listen on loopback, behind a proxy or an agent");
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::unique_ptr<Metrics>> Metrics::Start(const Options& options,
                                                        const Tokens& tokens,
                                                        const Registry& registry) {
  const std::string& address = options.metrics_listen;
  if (address.empty()) return std::make_unique<Metrics>();
  SDM_RETURN_IF_ERROR(CheckExposure(options, tokens));
  auto metrics = std::make_unique<ExposedMetrics>();
  SDM_RETURN_IF_ERROR(metrics->Listen(address, tokens, registry));
  return metrics;
}

}  // namespace sdm::server
