#include "client/cli/command_line.h"

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "client/cli/files/printable.h"

namespace sdm::cli {
namespace {

// An empty value is mostly a script's variable that was never set, and must not pass for none.
absl::Status RefuseEmptyArguments(const CLI::App& app) {
  for (const CLI::Option* option : app.get_options()) {
    if (std::ranges::count(option->results(), "") == 0 || option->check_lname("missing")) continue;
    return MisuseError(absl::StrCat(option->get_name(), " is empty; give it a value"));
  }
  return app.get_subcommands().empty() ? absl::OkStatus()
                                       : RefuseEmptyArguments(*app.get_subcommands().front());
}

}  // namespace

CommandLine::CommandLine() : app_("Uses and administers an sdm server.", "sdm") {
  app_.set_version_flag("--version", "sdm " SDM_VERSION);
  app_.require_subcommand(0, 1);
  app_.footer(
      "`sdm COMMAND --help` has examples. A token is taken from SDM_TOKEN or --token-file.\n"
      "A file name of - is standard input or output.");
  AddSharedFlags(app_);
}

CLI::App& CommandLine::AddGroup(const std::string& name, const std::string& summary) {
  return *app_.add_subcommand(name, summary)->require_subcommand(0, 1)->footer("");
}

CLI::App& CommandLine::AddLeaf(const CommandHelp& help, CLI::App* group, Action action) {
  CLI::App* leaf = (group == nullptr ? app_ : *group).add_subcommand(help.name, help.summary);
  leaf->footer("Examples:\n  " + absl::StrJoin(help.examples, "\n  "));
  actions_[leaf] = std::move(action);
  return *leaf;
}

void CommandLine::AddSharedFlags(CLI::App& app) {
  client::ConnectionOptions& options = session_.options;
  const std::string group = "Flags of every command";
  const auto text = [&](const char* flag, std::string& value, const char* type, const char* help) {
    app.add_option(flag, value, help)->type_name(type)->group(group);
  };
  const auto seconds = [&](const char* flag, const char* help,
                           const std::function<void(absl::Duration)>& set) {
    app.add_option_function<double>(
           flag, [set](const double& given) { set(absl::Seconds(given)); }, help)
        ->check(CLI::Range(0.0, 1e9).description(""))
        ->type_name("SECONDS")
        ->group(group);
  };
  text("--server", options.server, "HOST:PORT,...",
       "By default SDM_SERVER, SDM_LISTEN or 127.0.0.1:50051");
  app.add_flag("--json", session_.json, "Print the result as JSON")->group(group);
  text("--token-file", session_.token_file, "FILE", "A file that holds the token");
  app.add_flag("--tls", options.tls, "Use TLS, and trust the system's authorities")->group(group);
  text("--tls-ca", options.tls_ca_file, "FILE", "Use TLS, and trust this authority");
  text("--tls-cert", options.tls_cert_file, "FILE", "Our certificate, for mutual TLS");
  text("--tls-key", options.tls_key_file, "FILE", "Its private key");
  text("--tls-server-name", options.tls_server_name, "NAME",
       "Use TLS, and expect this name in the server's certificate");
  app.add_flag("--allow-cleartext-token", options.allow_cleartext_token,
               "Send the token to another machine without TLS")
      ->group(group);
  seconds("--timeout", "The deadline of each call",
          [&options](absl::Duration given) { options.timeout = options.stream_timeout = given; });
  seconds("--retry-for", "How long to retry while the server is away or busy",
          [this](absl::Duration given) { session_.retry_for = given; });
}

int CommandLine::Run(int argc, char** argv) {
  constexpr int kMisuse = 2;
  // Read here, since CLI11 would let each command's variable override a flag given before it.
  const absl::Status environment = session_.ReadEnvironment();
  try {
    app_.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app_.exit(error) == 0 ? 0 : kMisuse;
  }
  const CLI::App* chosen = &app_;
  while (!chosen->get_subcommands().empty()) chosen = chosen->get_subcommands().front();
  const auto action = actions_.find(chosen);
  if (action == actions_.end()) {
    std::cerr << app_.help();
    return kMisuse;
  }
  absl::Status status = environment.ok() ? RefuseEmptyArguments(app_) : environment;
  if (status.ok()) status = action->second(session_);
  if (status.ok()) return 0;
  Note(status.message());
  return IsMisuse(status) ? kMisuse : 1;
}

void AddMemoryName(CLI::App& command, std::string& name, const std::string& argument,
                   const std::string& help) {
  // Protobuf cannot send a name that is not UTF-8, so the server could not say what is wrong.
  const auto check = [](const std::string& given) {
    return std::ranges::all_of(given, [](unsigned char c) { return c < 0x80; })
               ? ""
               : "use only ASCII letters, digits, '.', '_' and '-'";
  };
  command.add_option(argument, name, help)->required()->type_name("")->check(check);
}

void AddRequestIdFlag(CLI::App& command, std::string& request_id) {
  // Checked here, since a command may create its memory before the server first sees the id.
  const auto check = [](const std::string& given) {
    constexpr size_t kMaxBytes = 120;  // The rest of the server's 128 number the batches.
    return given.size() <= kMaxBytes && IsUtf8(given)
               ? ""
               : absl::StrCat("give at most ", kMaxBytes, " bytes of UTF-8");
  };
  command
      .add_option("--request-id", request_id,
                  "Makes the command safe to repeat: under one id, no row goes in twice")
      ->type_name("ID")
      ->check(check);
}

CLI::Validator WholeNumber(uint64_t min, uint64_t max) {
  const auto normalise = [min, max](std::string& text) -> std::string {
    uint64_t value = 0;
    if (!absl::SimpleAtoi(text, &value) || value < min || value > max) {
      return absl::StrCat("'", Printable(text), "' is not a whole number from ", min, " to ", max);
    }
    text = absl::StrCat(value);
    return "";
  };
  return {normalise, ""};
}

}  // namespace sdm::cli
