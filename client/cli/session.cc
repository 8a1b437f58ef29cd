#include "client/cli/session.h"

#include <unistd.h>

#include <csignal>
#include <fstream>
#include <optional>
#include <sstream>

#include "absl/strings/ascii.h"
#include "absl/strings/cord.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "common/defaults.h"

namespace sdm::cli {
namespace {

constexpr char kMisusePayload[] = "sdm.cli.Misuse";

// The one word in a file, or nothing if it cannot be read.
std::optional<std::string> ReadToken(const std::string& path) {
  std::ostringstream text;
  if (!(text << std::ifstream(path).rdbuf())) return std::nullopt;
  return std::string(absl::StripAsciiWhitespace(absl::StripPrefix(text.str(), "\xEF\xBB\xBF")));
}

}  // namespace

absl::StatusOr<client::Connection> Session::Connect() const {
  client::ConnectionOptions resolved = options;
  resolved.token = std::string(absl::StripAsciiWhitespace(EnvironmentVariable("SDM_TOKEN")));
  if (!token_file.empty()) {
    const std::optional<std::string> token = ReadToken(token_file);
    if (!token)
      return absl::InvalidArgumentError(absl::StrCat("cannot read a token from ", token_file));
    resolved.token = *token;
  } else if (resolved.token.empty() && IsLoopback(options.server) &&
             !DefaultDataDirectory().empty()) {
    // The token that a server on this machine generated, if this user may read it.
    resolved.token = ReadToken(DefaultDataDirectory() / kTokenFileName).value_or("");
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
      "\nsdm: interrupted, and some rows may have gone in. To resume, repeat the command with "
      "--request-id ",
      Printable(load_id), "; no row will count twice.\n");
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
