// Creating, writing, erasing and looking inside binary memories.

#include <array>

#include "absl/strings/str_cat.h"
#include "client/cli/command_line.h"
#include "client/cli/commands/binary_export.h"
#include "client/cli/files/bit_file.h"
#include "client/cli/files/list_file.h"
#include "client/cli/output/progress_line.h"
#include "common/defaults.h"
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
    number("--expected-items", &Config::set_expected_items,
           "Sizes a fixed memory; 1000 by default");
    number("--locations", &Config::set_locations, "By default 100 for each expected item");
    number("--radius", &Config::set_radius, "Select the locations within this distance")
        ->excludes(number("--nearest", &Config::set_nearest, "Select this many nearest locations"));
    number("--seed", &Config::set_seed, "The same seed gives the same addresses");
    choice("--addresses", &Config::set_addresses,
           {{"grown", v1::ADDRESS_KIND_GROWN},
            {"generated", v1::ADDRESS_KIND_GENERATED},
            {"independent", v1::ADDRESS_KIND_INDEPENDENT}},
           "Grown where it is written, unless a flag describes a fixed memory. The others are "
           "uniformly random, and generated ones far faster");
    choice("--write-mode,--writes", &Config::set_write_mode,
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

// Reads the keys or weights at `path`, if there is one. Unless `rows` is 0, there must be so many.
template <typename Value>
absl::StatusOr<std::vector<Value>> ReadList(
    const std::optional<std::string>& path, size_t rows,
    absl::StatusOr<std::vector<Value>> (*read)(InputFile&)) {
  if (!path) return std::vector<Value>();
  SDM_ASSIGN_OR_RETURN(const auto file, InputFile::Open(*path));
  SDM_ASSIGN_OR_RETURN(std::vector<Value> values, read(*file));
  if (rows == 0 ? !values.empty() : values.size() == rows) return values;
  return absl::InvalidArgumentError(
      absl::StrCat(file->name(), " has ", values.size(), " values",
                   rows == 0 ? "" : absl::StrCat(" for ", rows, " rows"),
                   "; give one a line, with no header or title"));
}

struct Write {
  std::string name;
  std::string addresses_path;
  std::string data_path;
  std::optional<std::string> keys_path;
  std::optional<std::string> weights_path;
  client::WriteOptions options;

  void Declare(CLI::App& command) {
    AddMemoryName(command, name);
    command.add_option("ADDRESSES", addresses_path, "Bit rows: text or .npy")
        ->required()
        ->type_name("");
    command.add_option("DATA", data_path, "A row for each address; by default the address itself")
        ->type_name("");
    command
        .add_option("--keys", keys_path, "A key a line. A row replaces the one that had its key")
        ->type_name("FILE");
    command
        .add_option("--weights", weights_path,
                    "A whole number a line: how many writes each row counts as")
        ->type_name("FILE");
    command.add_option("--passes", options.passes, "Write the rows this many times over")
        ->transform(WholeNumber(1, UINT32_MAX))
        ->type_name("N");
    AddRequestIdFlag(command, options.request_id);
  }

  absl::Status Run(const Session& session) {
    const std::array paths = {addresses_path, data_path, keys_path.value_or(""),
                              weights_path.value_or("")};
    if (std::ranges::count(paths, "-") > 1)
      return MisuseError("only one of the files can be standard input");
    SDM_ASSIGN_OR_RETURN(const BitRows addresses, ReadBitFile(addresses_path));
    SDM_ASSIGN_OR_RETURN(options.keys, ReadList(keys_path, addresses.size(), ReadKeys));
    SDM_ASSIGN_OR_RETURN(options.weights, ReadList(weights_path, addresses.size(), ReadWeights));
    SDM_ASSIGN_OR_RETURN(const Connection connection, session.Connect());
    absl::StatusOr<BinaryMemory> memory = BinaryMemory::Open(connection, name);
    if (!absl::IsNotFound(memory.status())) SDM_RETURN_IF_ERROR(memory.status());
    const bool one_bit =
        memory.ok() ? memory->description().config().data_bits() == 1 : addresses.size() > 1;
    SDM_ASSIGN_OR_RETURN(const BitRows data,
                         data_path.empty() ? BitRows() : ReadBitFile(data_path, one_bit));
    if (!memory.ok()) {
      SDM_ASSIGN_OR_RETURN(memory, CreateFor(connection, addresses, data));
    }

    options.request_id = client::Load(options.request_id).sent_id();
    ExplainInterruption(options.request_id);
    ProgressLine progress("rows written");
    options.progress = progress.callback();
    SDM_ASSIGN_OR_RETURN(const client::WriteResult result, memory->Write(addresses, data, options));
    progress.Clear();
    NoteLosses(*memory, result);
    return session.Show(Report()
                            .Add("rows", result.rows)
                            .Add("unstored_rows", result.unstored_rows)
                            .Add("checked_rows", result.checked_rows)
                            .Add("misread_rows", result.misread_rows));
  }

  // So many bare addresses take no less RAM than the first call's rows, with their data and keys.
  uint64_t ItemsOfFirstCall(const BitRows& addresses, const BitRows& data) const {
    constexpr size_t kMostRows = 4096;
    constexpr size_t kOverhead = 32;  // Of an address, and of what is stored at it.
    const size_t rows = std::min({addresses.size(), kMostRows,
                                  kMaxChangeBytes / (addresses.row_bytes() + data.row_bytes())});
    size_t bytes = rows * (data.row_bytes() + kOverhead);
    for (size_t row = 0; row < std::min(rows, options.keys.size()); ++row)
      bytes += options.keys[row].size();
    return rows + bytes / (addresses.row_bytes() + kOverhead);
  }

  // It first tries all that could refuse the rows, so that a refusal leaves no memory behind.
  absl::StatusOr<BinaryMemory> CreateFor(const Connection& connection, const BitRows& addresses,
                                         const BitRows& data) const {
    if (!data.empty() && data.size() != addresses.size()) {
      return absl::InvalidArgumentError(absl::StrCat(
          "there are ", addresses.size(), " addresses but ", data.size(), " rows of data"));
    }
    v1::BinaryConfig config;
    config.set_address_bits(addresses.width());
    if (!data.empty()) config.set_data_bits(data.width());
    v1::BinaryConfig sized = config;
    sized.set_expected_items(ItemsOfFirstCall(addresses, data));
    const absl::Status fits = BinaryMemory::DryRun(connection, name, sized).status();
    if (!absl::IsAlreadyExists(fits)) SDM_RETURN_IF_ERROR(fits);
    SDM_ASSIGN_OR_RETURN(BinaryMemory memory, BinaryMemory::OpenOrCreate(connection, name, config));
    Note(absl::StrCat("created the growing memory '", name, "'"));
    return memory;
  }

  static void NoteLosses(const BinaryMemory& memory, const client::WriteResult& result) {
    if (result.unstored_rows > 0) {
      Note(
          absl::StrCat(result.unstored_rows,
                       " rows selected no location and cannot be read back; a memory with a larger "
                       "--radius, or with --nearest, would hold them"));
    }
    if (result.misread_rows == 0) return;
    Note(absl::StrCat(
        result.misread_rows, " of ", result.checked_rows,
        " rows checked do not read back as written: ",
        memory.grows()
            ? "their addresses hold other data too. To replace a row, write it under the same key, "
              "or erase it first"
            : "the memory is overloaded, or the rows lie too close together. Unless they are meant "
              "to be averaged, use a growing memory (--addresses grown)"));
  }
};

struct Erase {
  std::string name;
  std::optional<std::string> addresses_path;
  std::optional<std::string> keys_path;
  client::EraseOptions options;

  void Declare(CLI::App& command) {
    AddMemoryName(command, name);
    command.add_option("ADDRESSES", addresses_path, "Erase all that is at exactly these rows")
        ->type_name("");
    command.add_option("--keys", keys_path, "Erase the rows with these keys, one a line")
        ->type_name("FILE");
    AddRequestIdFlag(command, options.request_id);
  }

  absl::Status Run(const Session& session) {
    if (addresses_path.has_value() == keys_path.has_value())
      return MisuseError("give one of ADDRESSES and --keys");
    SDM_ASSIGN_OR_RETURN(const BitRows addresses,
                         addresses_path ? ReadBitFile(*addresses_path) : BitRows());
    SDM_ASSIGN_OR_RETURN(const std::vector<std::string> keys, ReadList(keys_path, 0, ReadKeys));
    SDM_ASSIGN_OR_RETURN(const Connection connection, session.Connect());
    SDM_ASSIGN_OR_RETURN(const BinaryMemory memory, BinaryMemory::Open(connection, name));

    options.request_id = client::Load(options.request_id).sent_id();
    ExplainInterruption(options.request_id);
    ProgressLine progress("rows erased");
    options.progress = progress.callback();
    SDM_ASSIGN_OR_RETURN(const client::EraseResult result, keys_path
                                                               ? memory.EraseKeys(keys, options)
                                                               : memory.Erase(addresses, options));
    progress.Clear();
    if (result.missing_rows > 0) {
      Note(absl::StrCat(result.missing_rows, keys_path ? " of the keys" : " of the addresses",
                        " matched nothing exactly"));
    }
    return session.Show(Report()
                            .Add("erased_locations", result.erased_locations)
                            .Add("missing_rows", result.missing_rows));
  }
};

struct Import {
  std::string name;
  std::string folder;

  void Declare(CLI::App& command) {
    AddMemoryName(command, name);
    command.add_option("DIR", folder, "The files of `sdm export`, edited or not")
        ->required()
        ->type_name("");
  }

  absl::Status Run(const Session& session) const {
    SDM_ASSIGN_OR_RETURN(const Connection connection, session.Connect());
    SDM_ASSIGN_OR_RETURN(const BinaryMemory memory, ImportBinaryFiles(connection, name, folder));
    return session.Show(Report().AddFields(memory.description()));
  }
};

struct Informative {
  std::string name;
  client::InformativeOptions options;

  void Declare(CLI::App& command) {
    AddMemoryName(command, name);
    command.add_option("--data-bit", options.data_bit, "The data bit to predict, counted from 0")
        ->transform(WholeNumber(0, UINT32_MAX))
        ->type_name("N");
    command.add_option("--count", options.count, "How many locations; 10 by default")
        ->transform(WholeNumber(1, UINT32_MAX))
        ->type_name("N");
    command
        .add_option("--min-writes", options.min_writes,
                    "Leave out locations with fewer; by default half the mean")
        ->transform(WholeNumber(0, UINT64_MAX))
        ->type_name("N");
  }

  absl::Status Run(const Session& session) {
    SDM_ASSIGN_OR_RETURN(const Connection connection, session.Connect());
    SDM_ASSIGN_OR_RETURN(const BinaryMemory memory, BinaryMemory::Open(connection, name));
    SDM_ASSIGN_OR_RETURN(const auto response, memory.InformativeLocations(options));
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

}  // namespace

void AddBinaryCommands(CommandLine& commands) {
  commands.session().kinds["binary"] = {.stats = Stats, .export_files = ExportBinaryFiles};
  commands.Add<Create>(
      {"create",
       "Create a binary memory",
       {"sdm create words --address-bits 256", "sdm create faces --patterns faces.npy",
        "sdm create classic --address-bits 1000 --locations 1000000 --radius 451 "
        "--dry-run"}});
  commands.Add<Write>(
      {"write",
       "Store rows of bits, in a growing memory if there is none yet",
       {"sdm write faces faces.npy --keys names.txt", "sdm write words cues.txt meanings.txt"}});
  commands.Add<Erase>({"erase",
                       "Remove rows from a growing memory",
                       {"sdm erase faces --keys leavers.txt", "sdm erase words cues.txt"}});
  commands.Add<Import>({"import",
                        "Create a binary memory from the files of an export",
                        {"sdm import lesioned arrays"}});
  commands.Add<Informative>({"informative",
                             "List the locations that say the most about a data bit",
                             {"sdm informative showers --data-bit 0 --count 5"}});
}

}  // namespace sdm::cli
