#include "server/metrics/metrics_endpoint.h"

#include <microhttpd.h>
#include <netdb.h>

#include "absl/cleanup/cleanup.h"
#include "absl/memory/memory.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "server/access/tokens.h"

namespace sdm::server {
namespace {

constexpr unsigned kMaxConnections = 32;
constexpr unsigned kIdleSeconds = 30;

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

}  // namespace

struct MetricsEndpoint::Handler {
  // Answers as soon as the headers are in, which also closes the connection afterwards.
  static MHD_Result Answer(void* endpoint, MHD_Connection* connection, const char* path,
                           const char* method, const char* /*version*/, const char* /*body*/,
                           size_t* /*body_bytes*/, void** /*state*/) {
    const auto& self = *static_cast<const MetricsEndpoint*>(endpoint);
    if (absl::string_view(path) != "/metrics") {
      return Reply(connection, MHD_HTTP_NOT_FOUND, "the metrics are at /metrics\n");
    }
    if (const absl::string_view verb = method; verb != "GET" && verb != "HEAD") {
      return Reply(connection, MHD_HTTP_METHOD_NOT_ALLOWED, "use GET\n");
    }
    if (!self.tokens_.Authorize("Bearer " + PasswordOf(connection), Role::kReadOnly).ok()) {
      return Reply(connection, MHD_HTTP_UNAUTHORIZED, "give a token as the password\n");
    }
    return Reply(connection, MHD_HTTP_OK, self.render_());
  }
};

absl::StatusOr<std::unique_ptr<MetricsEndpoint>> MetricsEndpoint::Start(const std::string& address,
                                                                        const Tokens& tokens,
                                                                        Render render) {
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

  auto endpoint = absl::WrapUnique(new MetricsEndpoint(tokens, std::move(render)));
  unsigned flags = MHD_USE_AUTO_INTERNAL_THREAD | MHD_USE_ITC;
  // As for --listen, [::] takes IPv4 too.
  if (found->ai_family == AF_INET6) flags |= MHD_USE_DUAL_STACK;
  endpoint->daemon_ = MHD_start_daemon(flags, 0, nullptr, nullptr, Handler::Answer, endpoint.get(),
                                       MHD_OPTION_SOCK_ADDR, found->ai_addr,
                                       MHD_OPTION_CONNECTION_LIMIT, kMaxConnections,
                                       MHD_OPTION_CONNECTION_TIMEOUT, kIdleSeconds, MHD_OPTION_END);
  if (endpoint->daemon_ != nullptr) return endpoint;
  return refuse("the port is in use, or the address is not this machine's");
}

MetricsEndpoint::~MetricsEndpoint() {
  if (daemon_ != nullptr) MHD_stop_daemon(daemon_);
}

int MetricsEndpoint::port() const {
  return MHD_get_daemon_info(daemon_, MHD_DAEMON_INFO_BIND_PORT)->port;
}

}  // namespace sdm::server
