// Measures a server through the network, on a memory of its own that it deletes afterwards.

#include <algorithm>
#include <atomic>
#include <csignal>
#include <optional>
#include <random>
#include <thread>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "client/cli/command_line.h"
#include "client/cli/output/progress_line.h"
#include "common/random_id.h"
#include "common/status_macros.h"
#include "sdm/admin.h"
#include "sdm/binary_memory.h"

namespace sdm::cli {
namespace {

using client::BinaryMemory;
using client::BitRows;

// Lets the command delete its memory before it ends.
std::atomic<bool> interrupted = false;

BitRows RandomRows(size_t width, size_t count, std::mt19937_64& random) {
  std::string packed(BitRows(width).row_bytes() * count, '\0');
  for (char& byte : packed) byte = static_cast<char>(random());
  const size_t row_bytes = packed.size() / count;
  for (size_t end = row_bytes; end <= packed.size(); end += row_bytes) {
    packed[end - 1] = static_cast<char>(packed[end - 1] & (0xff << (8 * row_bytes - width)));
  }
  return *BitRows::FromPacked(width, std::move(packed));
}

struct Case {
  const char* name;
  std::optional<v1::ReadRule> rule;  // Nothing for a write.
  size_t batch;
  size_t clients;
};

struct Bench {
  uint32_t bits = 1000;
  uint64_t locations = 1'000'000;
  uint32_t radius = 0;
  uint32_t nearest = 0;
  bool independent = false;
  uint64_t items = 10'000;
  size_t batch = 256;
  size_t clients = 16;
  double seconds = 2;

  void Declare(CLI::App& command) {
    const auto number = [&](const char* flag, auto& value, uint64_t max, const char* help) {
      return command.add_option(flag, value, help)->transform(WholeNumber(1, max))->type_name("N");
    };
    number("--address-bits", bits, 16'384, "The width of addresses and data")
        ->capture_default_str();
    number("--locations", locations, UINT32_MAX, "1,000,000 take about 1 GB")
        ->capture_default_str();
    number("--radius", radius, 16'384, "451 at the default size; else the server's choice")
        ->excludes(number("--nearest", nearest, UINT32_MAX, "Select this many nearest locations"));
    command
        .add_option_function<std::string>(
            "--addresses", [this](const std::string& kind) { independent = kind == "independent"; },
            "As in `sdm create`")
        ->check(CLI::IsMember({"generated", "independent"}))
        ->type_name("");
    number("--items", items, UINT32_MAX, "Rows stored before the timing")->capture_default_str();
    number("--batch", batch, 512, "Rows in a batched call")->capture_default_str();
    number("--clients", clients, 128, "Connections in the concurrent cases")->capture_default_str();
    command.add_option("--seconds", seconds, "For each case")
        ->check(CLI::Range(0.01, 3600.0).description(""))
        ->capture_default_str();
  }

  v1::BinaryConfig Config() const {
    v1::BinaryConfig config;
    config.set_address_bits(bits);
    config.set_locations(locations);
    config.set_expected_items(items);
    if (independent) config.set_addresses(v1::ADDRESS_KIND_INDEPENDENT);
    if (nearest > 0) {
      config.set_nearest(nearest);
    } else if (radius > 0 || (bits == 1000 && locations == 1'000'000)) {
      config.set_radius(radius > 0 ? radius : 451);  // Kanerva's.
    }
    return config;
  }

  // One client's calls until `end`, in milliseconds each. Every call has fresh rows.
  absl::StatusOr<std::vector<double>> Drive(const BinaryMemory& memory, const Case& test,
                                            absl::Time end) const {
    std::mt19937_64 random(std::random_device{}());
    std::vector<double> latencies;
    do {
      if (interrupted) return absl::CancelledError("interrupted");
      const BitRows rows = RandomRows(bits, test.batch, random);
      const absl::Time start = absl::Now();
      SDM_RETURN_IF_ERROR(test.rule ? memory.Read(rows, {.rule = *test.rule}).status()
                                    : memory.Write(rows).status());
      latencies.push_back(absl::ToDoubleMilliseconds(absl::Now() - start));
    } while (absl::Now() < end);
    return latencies;
  }

  absl::StatusOr<Report> Measure(const std::vector<BinaryMemory>& handles, const Case& test) const {
    const absl::Time start = absl::Now();
    std::vector<absl::StatusOr<std::vector<double>>> results(test.clients);
    std::vector<std::jthread> threads(test.clients);
    for (size_t i = 0; i < test.clients; ++i) {
      threads[i] = std::jthread(
          [&, i] { results[i] = Drive(handles[i], test, start + absl::Seconds(seconds)); });
    }
    threads.clear();
    const double elapsed = absl::ToDoubleSeconds(absl::Now() - start);

    std::vector<double> latencies;
    for (const auto& result : results) {
      SDM_RETURN_IF_ERROR(result.status());
      latencies.insert(latencies.end(), result->begin(), result->end());
    }
    std::ranges::sort(latencies);
    const auto percentile = [&](size_t percent) {
      return std::round(1000 * latencies[latencies.size() * percent / 100]) / 1000;
    };
    return Report()
        .Add("case", test.name)
        .Add("batch", test.batch)
        .Add("clients", test.clients)
        .Add("rows_per_second",
             std::llround(static_cast<double>(latencies.size() * test.batch) / elapsed))
        .Add("p50_ms", percentile(50))
        .Add("p90_ms", percentile(90))
        .Add("p99_ms", percentile(99));
  }

  absl::Status Fill(const BinaryMemory& memory) const {
    std::mt19937_64 random(0);
    ProgressLine progress("rows stored");
    for (uint64_t done = 0; done < items && !interrupted; done += batch) {
      progress.Update(done, items);
      const size_t count = std::min<uint64_t>(batch, items - done);
      SDM_RETURN_IF_ERROR(memory.Write(RandomRows(bits, count, random)).status());
    }
    return absl::OkStatus();
  }

  absl::Status Run(const Session& session) {
    SDM_ASSIGN_OR_RETURN(const client::Connection connection, session.Connect());
    SDM_ASSIGN_OR_RETURN(const v1::GetServerResponse server, client::GetServer(connection));
    for (const int signal : {SIGINT, SIGTERM}) std::signal(signal, [](int) { interrupted = true; });

    const std::string name = "bench-" + RandomId();
    // Tells whether the token may delete, before there is anything to leave behind.
    v1::Memory absent;
    absent.set_name(name);
    if (absl::Status probe = client::DeleteMemory(connection, absent); !absl::IsNotFound(probe)) {
      return probe;
    }
    const absl::Time start = absl::Now();
    SDM_ASSIGN_OR_RETURN(const BinaryMemory memory,
                         BinaryMemory::Create(connection, name, Config()));
    const double create_seconds = absl::ToDoubleSeconds(absl::Now() - start);
    const absl::Cleanup remove = [&] {
      const absl::Status status = client::DeleteMemory(connection, memory.description().memory());
      if (!status.ok()) Note(absl::StrCat("delete ", name, " by hand: ", status.message()));
    };
    SDM_RETURN_IF_ERROR(Fill(memory));

    std::vector<BinaryMemory> handles;
    while (handles.size() < clients) {
      SDM_ASSIGN_OR_RETURN(const client::Connection own, session.Connect());
      SDM_ASSIGN_OR_RETURN(BinaryMemory handle, BinaryMemory::Open(own, name));
      handles.push_back(std::move(handle));
    }
    // The writes come last, so that every read sees the same items.
    const Case cases[] = {{"read sum", v1::READ_RULE_SUM, batch, 1},
                          {"read centred", v1::READ_RULE_CENTRED, batch, 1},
                          {"read log-odds", v1::READ_RULE_LOG_ODDS, batch, 1},
                          {"read sum", v1::READ_RULE_SUM, 1, 1},
                          {"read sum", v1::READ_RULE_SUM, 1, clients},
                          {"write", std::nullopt, batch, 1},
                          {"write", std::nullopt, 1, 1},
                          {"write", std::nullopt, 1, clients}};
    ProgressLine progress("cases measured");
    Report::List rows;
    for (const Case& test : cases) {
      progress.Update(rows.size(), std::size(cases));
      SDM_ASSIGN_OR_RETURN(Report row, Measure(handles, test));
      rows.emplace_back(std::move(row));
    }
    progress.Clear();
    return session.Show(Report()
                            .Add("instruction_set", server.instruction_set())
                            .Add("threads", server.threads())
                            .Add("locations", locations)
                            .Add("expected_selected", memory.description().expected_selected())
                            .Add("items", items)
                            .Add("create_seconds", create_seconds)
                            .Add("cases", rows));
  }
};

}  // namespace

void AddBenchCommand(CommandLine& commands) {
  commands.Add<Bench>({"bench",
                       "Measure the server, on a memory that is made and deleted for it",
                       {"sdm bench", "sdm bench --locations 100000 --items 1000 --seconds 1"}});
}

}  // namespace sdm::cli
