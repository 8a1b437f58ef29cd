// Creating, writing and looking inside binary memories.

#include "absl/strings/str_cat.h"
#include "client/cli/command_line.h"
#include "client/cli/files/bit_file.h"
#include "client/cli/files/npy_header.h"
#include "client/cli/files/npy_writer.h"
#include "client/cli/output/progress_line.h"
#include "common/status_macros.h"
#include "sdm/binary_memory.h"

namespace sdm::cli {
namespace {

using client::BinaryMemory;
using client::BitRows;
using client::Connection;

struct Create {
  std::string name;
  v1::BinaryConfig config;
  std::string patterns_path;
  bool dry_run = false;

  void Declare(CLI::App& command) {
    using Config = v1::BinaryConfig;
    const auto number = [&]<typename T>(const char* flag, void (Config::*set)(T),
                                        const char* help) {
      return command
          .add_option_function<T>(
              flag, [this, set](const T& value) { (config.*set)(value); }, help)
          ->transform(WholeNumber(0, std::numeric_limits<T>::max()))
          ->type_name("N");
    };
    const auto choice = [&]<typename T>(const char* flag, void (Config::*set)(T),
                                        const std::map<std::string, T>& words, const char* help) {
      const auto choose = [this, set, words](const std::string& word) {
        (config.*set)(words.at(word));
      };
      return command.add_option_function<std::string>(flag, choose, help)
          ->check(CLI::IsMember(words))
          ->type_name("");
    };
    AddMemoryName(command, name);
    number("--address-bits", &Config::set_address_bits, "The width of an address");
    number("--data-bits", &Config::set_data_bits, "By default that of an address");
    number("--expected-items", &Config::set_expected_items, "Sizes the memory; 1000 by default");
    number("--locations", &Config::set_locations, "By default 100 for each expected item");
    number("--radius", &Config::set_radius, "Select the locations within this distance")
        ->excludes(number("--nearest", &Config::set_nearest, "Select this many nearest locations"));
    number("--seed", &Config::set_seed, "The same seed gives the same addresses");
    choice(
        "--addresses", &Config::set_addresses,
        {{"generated", v1::ADDRESS_KIND_GENERATED}, {"independent", v1::ADDRESS_KIND_INDEPENDENT}},
        "Both are uniformly random; generated ones are far faster");
    choice("--writes", &Config::set_write_mode,
           {{"add", v1::WRITE_MODE_ADD}, {"correct", v1::WRITE_MODE_CORRECT}},
           "Correcting writes hold more items, over several passes");
    command.add_flag_callback(
        "--evolve", [this] { config.set_evolve(true); },
        "Move the locations towards where they predict best");
    CLI::Option* patterns =
        command.add_option("--patterns", patterns_path, "Place the locations around these rows")
            ->type_name("FILE");
    number("--locations-per-pattern", &Config::set_locations_per_pattern, "20 by default")
        ->needs(patterns);
    number("--pattern-radius", &Config::set_pattern_radius,
           "How far from its pattern a location may lie; 2% of the width by default")
        ->needs(patterns);
    choice("--scatter", &Config::set_scatter,
           {{"uniform", v1::SCATTER_UNIFORM}, {"normal", v1::SCATTER_NORMAL}},
           "How the locations lie within that radius")
        ->needs(patterns);
    command.add_flag("--dry-run", dry_run, "Only say what the memory would cost and hold");
  }

  absl::Status Run(const Session& session) {
    BitRows patterns;
    if (!patterns_path.empty()) {
      SDM_ASSIGN_OR_RETURN(patterns, ReadBitFile(patterns_path));
    } else if (config.address_bits() == 0) {
      return MisuseError(
          "give --address-bits from 1 to 16384, or --patterns to take it from a file");
    }
    SDM_ASSIGN_OR_RETURN(const Connection connection, session.Connect());
    if (dry_run) {
      SDM_ASSIGN_OR_RETURN(const auto plan,
                           BinaryMemory::DryRun(connection, name, config, patterns));
      return session.Show(Report().AddFields(plan).Add("dry_run", true));
    }
    SDM_ASSIGN_OR_RETURN(const auto memory,
                         BinaryMemory::Create(connection, name, config, patterns));
    return session.Show(Report().AddFields(memory.description()));
  }
};

struct Write {
  std::string name;
  std::string addresses_path;
  std::string data_path;
  client::WriteOptions options;

  void Declare(CLI::App& command) {
    AddMemoryName(command, name);
    command.add_option("ADDRESSES", addresses_path, "Bit rows: text or .npy")
        ->required()
        ->type_name("");
    command.add_option("DATA", data_path, "A row for each address; by default the address itself")
        ->type_name("");
    command.add_option("--passes", options.passes, "Write the rows this many times over")
        ->transform(WholeNumber(1, UINT32_MAX))
        ->type_name("N");
    AddRequestIdFlag(command, options.request_id);
  }

  absl::Status Run(const Session& session) {
    if (addresses_path == "-" && data_path == "-") {
      return MisuseError("only one of ADDRESSES and DATA can be standard input");
    }
    SDM_ASSIGN_OR_RETURN(const BitRows addresses, ReadBitFile(addresses_path));
    SDM_ASSIGN_OR_RETURN(const Connection connection, session.Connect());
    SDM_ASSIGN_OR_RETURN(const BinaryMemory memory, BinaryMemory::Open(connection, name));
    const bool one_bit = memory.description().config().data_bits() == 1;
    SDM_ASSIGN_OR_RETURN(const BitRows data,
                         data_path.empty() ? BitRows() : ReadBitFile(data_path, one_bit));

    options.request_id = client::Load(options.request_id).id();
    ExplainInterruption(options.request_id);
    ProgressLine progress("rows written");
    options.progress = progress.callback();
    SDM_ASSIGN_OR_RETURN(const client::WriteResult result, memory.Write(addresses, data, options));
    progress.Clear();
    if (result.unstored_rows > 0) {
      Note(
          absl::StrCat(result.unstored_rows,
                       " rows selected no location and cannot be read back; a memory with a larger "
                       "--radius, or with --nearest, would hold them"));
    }
    return session.Show(
        Report().Add("rows", result.rows).Add("unstored_rows", result.unstored_rows));
  }
};

struct Informative {
  v1::ListInformativeLocationsRequest request;
  uint32_t data_bit = 0;
  uint32_t count = 10;

  void Declare(CLI::App& command) {
    AddMemoryName(command, *request.mutable_name());
    command.add_option("--data-bit", data_bit, "The data bit to predict, counted from 0")
        ->transform(WholeNumber(0, UINT32_MAX))
        ->type_name("N");
    command.add_option("--count", count, "How many locations; 10 by default")
        ->transform(WholeNumber(1, UINT32_MAX))
        ->type_name("N");
    command
        .add_option_function<uint64_t>(
            "--min-writes", [this](const uint64_t& writes) { request.set_min_writes(writes); },
            "Leave out locations with fewer; by default half the mean")
        ->transform(WholeNumber(0, UINT64_MAX))
        ->type_name("N");
  }

  absl::Status Run(const Session& session) {
    SDM_ASSIGN_OR_RETURN(const Connection connection, session.Connect());
    SDM_ASSIGN_OR_RETURN(const BinaryMemory memory, BinaryMemory::Open(connection, request.name()));
    request.set_memory_id(memory.description().memory().id());
    request.set_data_bit(data_bit);
    request.set_count(count);
    v1::ListInformativeLocationsResponse response;
    SDM_RETURN_IF_ERROR(connection.Call(request, response));
    Report::List rows;
    for (const auto& location : response.locations()) {
      SDM_ASSIGN_OR_RETURN(
          const BitRows address,
          BitRows::FromPacked(memory.description().config().address_bits(), location.address()));
      rows.emplace_back(Report().AddFields(location).Add("address", BitRowText(address, 0)));
    }
    return session.Show(Report().Add("prior", response.prior()).Add("locations", rows));
  }
};

absl::StatusOr<Report> Stats(const Connection& connection, const std::string& name) {
  SDM_ASSIGN_OR_RETURN(const BinaryMemory memory, BinaryMemory::Open(connection, name));
  SDM_ASSIGN_OR_RETURN(const v1::GetBinaryStatsResponse stats, memory.Stats());
  return Report().AddFields(stats);
}

absl::StatusOr<Report> Export(const Connection& connection, const std::string& name,
                              const std::string& folder) {
  SDM_ASSIGN_OR_RETURN(const BinaryMemory memory, BinaryMemory::Open(connection, name));
  const v1::BinaryConfig& config = memory.description().config();
  const uint64_t locations = config.locations();
  SDM_ASSIGN_OR_RETURN(
      auto addresses,
      NpyWriter<uint8_t>::Create(folder + "/addresses.npy", {locations, config.address_bits()}));
  SDM_ASSIGN_OR_RETURN(auto writes,
                       NpyWriter<int64_t>::Create(folder + "/writes.npy", {locations}));
  // The counters arrive as an array's bytes, in a type that only the first part tells.
  SDM_ASSIGN_OR_RETURN(const auto counters, OutputFile::Create(folder + "/counters.npy"));

  ProgressLine progress("locations exported");
  uint64_t done = 0;
  const auto save = [&](const v1::ExportBinaryMemoryResponse& part) -> absl::Status {
    if (done == 0) {
      SDM_RETURN_IF_ERROR(
          counters->Write(FormatNpyHeader({.type = absl::StrCat("<i", part.counter_bytes()),
                                           .shape = {locations, config.data_bits()}})));
    }
    progress.Update(done += part.writes_size(), locations);
    SDM_ASSIGN_OR_RETURN(const BitRows rows,
                         BitRows::FromPacked(config.address_bits(), part.addresses()));
    SDM_RETURN_IF_ERROR(addresses.AppendBits(rows));
    SDM_RETURN_IF_ERROR(
        writes.Append(std::vector<int64_t>(part.writes().begin(), part.writes().end())));
    return counters->Write(part.counters());
  };
  SDM_RETURN_IF_ERROR(memory.Export(save));
  SDM_RETURN_IF_ERROR(addresses.Commit());
  SDM_RETURN_IF_ERROR(writes.Commit());
  SDM_RETURN_IF_ERROR(counters->Commit());
  return Report()
      .Add("locations", locations)
      .Add("files", Report::List{"addresses.npy", "counters.npy", "writes.npy"});
}

}  // namespace

void AddBinaryCommands(CommandLine& commands) {
  commands.session().kinds["binary"] = {.stats = Stats, .export_files = Export};
  commands.Add<Create>({"create",
                        "Create a binary memory",
                        {"sdm create words --address-bits 256 --expected-items 5000",
                         "sdm create faces --patterns faces.npy",
                         "sdm create classic --address-bits 1000 --locations 1000000 --radius 451 "
                         "--dry-run"}});
  commands.Add<Write>({"write",
                       "Store rows of bits",
                       {"sdm write faces faces.npy", "sdm write words cues.txt meanings.txt"}});
  commands.Add<Informative>({"informative",
                             "List the locations that say the most about a data bit",
                             {"sdm informative showers --data-bit 0 --count 5"}});
}

}  // namespace sdm::cli
