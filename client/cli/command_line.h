#pragma once

#include <CLI/CLI.hpp>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "client/cli/session.h"

namespace sdm::cli {

struct CommandHelp {
  std::string name;
  std::string summary;
  std::vector<std::string> examples;
};

// The tree of commands. Each is a struct that holds its own arguments, with
//   void Declare(CLI::App& command);
//   absl::Status Run(const Session& session);
class CommandLine {
 public:
  CommandLine();

  Session& session() { return session_; }

  // A command that only holds others, as `table` does.
  CLI::App& AddGroup(const std::string& name, const std::string& summary);

  template <typename Command>
  void Add(const CommandHelp& help, CLI::App* group = nullptr) {
    const auto command = std::make_shared<Command>();
    CLI::App& app = AddLeaf(help, group, [command](const Session& s) { return command->Run(s); });
    command->Declare(app);
    AddSharedFlags(app);
  }

  // Parses, runs one command and returns the exit code.
  int Run(int argc, char** argv);

 private:
  using Action = std::function<absl::Status(const Session&)>;

  CLI::App& AddLeaf(const CommandHelp& help, CLI::App* group, Action action);
  void AddSharedFlags(CLI::App& app);

  CLI::App app_;
  Session session_;
  std::map<const CLI::App*, Action> actions_;
};

// The NAME argument that most commands start with.
void AddMemoryName(CLI::App& command, std::string& name, const std::string& argument = "NAME",
                   const std::string& help = "The memory");

// The flag with which a load that failed halfway is resumed.
void AddRequestIdFlag(CLI::App& command, std::string& request_id);

// Takes a whole number in decimal. CLI11 alone would read 010 as 8, and wrap -1.
CLI::Validator WholeNumber(uint64_t min, uint64_t max);

void AddAdminCommands(CommandLine& commands);
void AddBinaryCommands(CommandLine& commands);
void AddBinaryReadCommand(CommandLine& commands);
void AddSequenceCommands(CommandLine& commands);
void AddTableCommands(CommandLine& commands);
void AddTopCommand(CommandLine& commands);
void AddBenchCommand(CommandLine& commands);

}  // namespace sdm::cli
