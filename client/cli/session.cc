#include "client/cli/session.h"

#include <unistd.h>

#include <csignal>
#include <fstream>
#include <optional>
#include <sstream>

#include "absl/strings/ascii.h"
#include "absl/strings/cord.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "client/cli/files/input_file.h"
#include "common/defaults.h"
#include "common/load_id.h"

namespace sdm::cli {
namespace {

constexpr char kMisusePayload[] = "sdm.cli.Misuse";

// The one word in a file, or nothing if it cannot be read.
std::optional<std::string> ReadToken(const std::string& path) {
  std::ostringstream text;
  if (!(text << std::ifstream(path).rdbuf())) return std::nullopt;
  return std::string(absl::StripAsciiWhitespace(absl::StripPrefix(text.str(), "\xEF\xBB\xBF")));
}

// Where a server that shares this environment can be called, if SDM_LISTEN tells.
std::optional<std::string> ListeningAddress() {
  const std::string listen = EnvironmentVariable("SDM_LISTEN");
  const size_t colon = listen.rfind(':');
  if (colon == std::string::npos || listen.substr(colon) == ":0") return std::nullopt;
  const std::string host = listen.substr(0, colon);
  return host == "0.0.0.0" || host == "[::]" ? "127.0.0.1" + listen.substr(colon) : listen;
}

// Another port on loopback may be a tunnel to somebody else's server.
bool IsOwnServer(const std::string& server) {
  const auto port = [](const std::string& address) {
    return address.substr(address.rfind(':') + 1);
  };
  const std::string listen = EnvironmentVariable("SDM_LISTEN");
  return server == kDefaultAddress || server == "localhost:" + port(kDefaultAddress) ||
         (IsLoopback(server) && !listen.empty() && port(server) == port(listen));
}

// The one that a server on this machine was given or else generated, if this user may read it.
std::string OwnServersToken() {
  const std::string given = EnvironmentVariable("SDM_ADMIN_TOKEN");
  if (!given.empty()) return std::string(absl::StripAsciiWhitespace(given));
  const std::filesystem::path folder = DefaultDataDirectory();
  return folder.empty() ? "" : ReadToken(folder / kTokenFileName).value_or("");
}

}  // namespace

absl::Status Session::ReadEnvironment() {
  options.server = ListeningAddress().value_or(options.server);
  for (const auto& [variable, value] : {std::pair("SDM_SERVER", &options.server),
                                        {"SDM_CLIENT_TOKEN_FILE", &token_file},
                                        {"SDM_TLS_CA", &options.tls_ca_file},
                                        {"SDM_TLS_SERVER_NAME", &options.tls_server_name},
                                        {"SDM_CLIENT_TLS_CERT", &options.tls_cert_file},
                                        {"SDM_CLIENT_TLS_KEY", &options.tls_key_file}}) {
    if (std::getenv(variable) == nullptr) continue;
    *value = EnvironmentVariable(variable);
    if (value->empty())
      return MisuseError(absl::StrCat(variable, " is empty; give it a value, or unset it"));
  }
  for (const auto& [variable, value] :
       {std::pair("SDM_TLS", &options.tls),
        {"SDM_ALLOW_CLEARTEXT_TOKEN", &options.allow_cleartext_token}}) {
    const char* word = std::getenv(variable);
    if (word == nullptr || absl::SimpleAtob(word, value)) continue;
    return MisuseError(
        absl::StrCat(variable, " is '", word, "'; give 1, true or yes, or 0, false or no"));
  }
  return absl::OkStatus();
}

absl::StatusOr<client::Connection> Session::Connect() const {
  client::ConnectionOptions resolved = options;
  if (retry_for) resolved.retry_for = resolved.first_retry_for = *retry_for;
  resolved.token = std::string(absl::StripAsciiWhitespace(EnvironmentVariable("SDM_TOKEN")));
  if (!token_file.empty()) {
    const std::optional<std::string> token = ReadToken(token_file);
    if (!token)
      return absl::InvalidArgumentError(absl::StrCat("cannot read a token from ", token_file));
    resolved.token = *token;
  } else if (resolved.token.empty() && IsOwnServer(options.server)) {
    resolved.token = OwnServersToken();
  }
  for (const std::string& path :
       {token_file, options.tls_ca_file, options.tls_cert_file, options.tls_key_file}) {
    NoteInput(path);
  }
  return client::Connection::Open(resolved);
}

absl::Status MisuseError(absl::string_view message) {
  absl::Status status = absl::InvalidArgumentError(message);
  status.SetPayload(kMisusePayload, absl::Cord());
  return status;
}

bool IsMisuse(const absl::Status& status) { return status.GetPayload(kMisusePayload).has_value(); }

void ExplainInterruption(const std::string& load_id) {
  static std::string message;
  message = absl::StrCat(
      "\nsdm: interrupted, and some rows may have gone in. None will count twice if you repeat the "
      "command with\n  --request-id ",
      Printable(AsRepeat(load_id)), "\n");
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    const auto before = std::signal(signal, [](int caught) {
      [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, message.data(), message.size());
      std::signal(caught, SIG_DFL);
      std::raise(caught);
    });
    if (before == SIG_IGN) std::signal(signal, SIG_IGN);  // As under nohup.
  }
}

}  // namespace sdm::cli
