#include "client/cli/command_line.h"

#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "common/defaults.h"

namespace sdm::cli {

CommandLine::CommandLine() : app_("Uses and administers an sdm server.", "sdm") {
  app_.set_version_flag("--version", "sdm " SDM_VERSION);
  app_.require_subcommand(0, 1);
  app_.footer(
      "`sdm COMMAND --help` has examples. A token is taken from SDM_TOKEN or --token-file.\n"
      "A file name of - is standard input or output.");
  AddSharedFlags(app_);

  // Read here, since CLI11 would let each command's variable override a flag given before it.
  client::ConnectionOptions& options = session_.options;
  for (const auto& [variable, value] : {std::pair("SDM_SERVER", &options.server),
                                        {"SDM_CLIENT_TOKEN_FILE", &session_.token_file},
                                        {"SDM_TLS_CA", &options.tls_ca_file},
                                        {"SDM_CLIENT_TLS_CERT", &options.tls_cert_file},
                                        {"SDM_CLIENT_TLS_KEY", &options.tls_key_file}}) {
    if (std::string given = EnvironmentVariable(variable); !given.empty())
      *value = std::move(given);
  }
  options.tls = EnvironmentVariable("SDM_TLS") == "1";
  options.allow_cleartext_token = EnvironmentVariable("SDM_ALLOW_CLEARTEXT_TOKEN") == "1";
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
  const auto seconds = [&](const char* flag, std::vector<absl::Duration*> values,
                           const char* help) {
    const auto set = [values = std::move(values)](const double& given) {
      for (absl::Duration* value : values) *value = absl::Seconds(given);
    };
    app.add_option_function<double>(flag, set, help)
        ->check(CLI::Range(0.0, 1e9).description(""))
        ->type_name("SECONDS")
        ->group(group);
  };
  text("--server", options.server, "HOST:PORT", "By default SDM_SERVER, or 127.0.0.1:50051");
  app.add_flag("--json", session_.json, "Print the result as JSON")->group(group);
  text("--token-file", session_.token_file, "FILE", "A file that holds the token");
  app.add_flag("--tls", options.tls, "Use TLS, and trust the system's authorities")->group(group);
  text("--tls-ca", options.tls_ca_file, "FILE", "Use TLS, and trust this authority");
  text("--tls-cert", options.tls_cert_file, "FILE", "Our certificate, for mutual TLS");
  text("--tls-key", options.tls_key_file, "FILE", "Its private key");
  app.add_flag("--allow-cleartext-token", options.allow_cleartext_token,
               "Send the token to another machine without TLS")
      ->group(group);
  seconds("--timeout", {&options.timeout, &options.stream_timeout}, "The deadline of each call");
  seconds("--retry-for", {&options.retry_for, &options.first_retry_for},
          "How long to retry while the server is away or busy");
}

int CommandLine::Run(int argc, char** argv) {
  constexpr int kMisuse = 2;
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
  const absl::Status status = action->second(session_);
  if (status.ok()) return 0;
  Note(status.message());
  return IsMisuse(status) ? kMisuse : 1;
}

void AddMemoryName(CLI::App& command, std::string& name) {
  // Protobuf cannot send a name that is not UTF-8, so the server could not say what is wrong.
  const auto check = [](const std::string& given) {
    return std::ranges::all_of(given, [](unsigned char c) { return c < 0x80; })
               ? ""
               : "use only ASCII letters, digits, '.', '_' and '-'";
  };
  command.add_option("NAME", name, "The memory")->required()->type_name("")->check(check);
}

void AddRequestIdFlag(CLI::App& command, std::string& request_id) {
  command
      .add_option("--request-id", request_id,
                  "Makes the command safe to repeat: under one id, no row goes in twice")
      ->type_name("ID");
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
