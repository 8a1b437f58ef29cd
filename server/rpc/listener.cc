#include "server/rpc/listener.h"

#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <cstring>
#include <filesystem>

#include "absl/cleanup/cleanup.h"
#include "absl/memory/memory.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "absl/time/clock.h"
#include "common/status_macros.h"
#include "server/process/logging.h"
#include "server/process/resources.h"

namespace sdm::server {
namespace {

absl::Status CannotListen(absl::string_view address, int error) {
  return absl::UnavailableError(absl::StrCat("cannot listen on ", address, ": ",
                                             error == EADDRINUSE ? "it is in use"
                                             : error == EADDRNOTAVAIL
                                                 ? "the address is not this machine's"
                                                 : std::generic_category().message(error)));
}

void SetOption(int socket, int level, int option, int value) {
  setsockopt(socket, level, option, &value, sizeof value);
}

// The port is at the same place in an IPv4 and an IPv6 address.
in_port_t& PortIn(sockaddr& address) { return reinterpret_cast<sockaddr_in&>(address).sin_port; }

// Whether the socket's file was left by a process that has ended.
bool IsAbandoned(const sockaddr_un& address) {
  std::error_code ignored;
  if (!std::filesystem::is_socket(address.sun_path, ignored)) return false;
  const int probe = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
  const absl::Cleanup close_probe = [probe] { close(probe); };
  return connect(probe, reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0 &&
         errno == ECONNREFUSED;
}

}  // namespace

absl::StatusOr<std::unique_ptr<Listener>> Listener::Bind(const std::string& address) {
  auto listener = absl::WrapUnique(new Listener(address));
  absl::string_view path = address;
  const bool is_path = absl::ConsumePrefix(&path, "unix://") || absl::ConsumePrefix(&path, "unix:");
  SDM_RETURN_IF_ERROR(is_path ? listener->BindPath(std::string(path)) : listener->BindHost());
  return listener;
}

Listener::~Listener() {
  thread_.request_stop();
  for (const int socket : sockets_) shutdown(socket, SHUT_RDWR);  // Wakes the thread.
  if (thread_.joinable()) thread_.join();
  if (!socket_path_.empty()) unlink(socket_path_.c_str());
  for (const int socket : sockets_) close(socket);
}

absl::Status Listener::BindHost() {
  const size_t colon = address_.rfind(':');
  const std::string host(
      absl::StripSuffix(absl::StripPrefix(absl::string_view(address_).substr(0, colon), "["), "]"));
  const bool everywhere = host == "0.0.0.0" || host == "::";  // Either stands for both families.
  const addrinfo hints{.ai_flags = AI_PASSIVE | AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int error =
          getaddrinfo(everywhere ? nullptr : host.c_str(), &address_[colon + 1], &hints, &found)) {
    return absl::UnavailableError(
        absl::StrCat("cannot listen on ", address_, ": ", gai_strerror(error)));
  }
  const absl::Cleanup free_found = [found] { freeaddrinfo(found); };

  int error = 0;
  in_port_t port = PortIn(*found->ai_addr);
  for (addrinfo* one = found; one != nullptr; one = one->ai_next) {
    // A hosts file may list an address twice.
    const auto same = [one](const addrinfo& other) {
      return other.ai_addrlen == one->ai_addrlen &&
             std::memcmp(other.ai_addr, one->ai_addr, one->ai_addrlen) == 0;
    };
    PortIn(*one->ai_addr) = port;
    const addrinfo* first = found;
    while (!same(*first)) first = first->ai_next;
    if (first != one) continue;
    error = AddSocket(*one->ai_addr, one->ai_addrlen);
    if (error == EADDRINUSE) return CannotListen(address_, error);
    if (error != 0) continue;  // The machine may lack one family.
    getsockname(sockets_.back(), one->ai_addr, &one->ai_addrlen);
    port = PortIn(*one->ai_addr);
  }
  if (sockets_.empty()) return CannotListen(address_, error);
  address_ = absl::StrCat(address_.substr(0, colon + 1), ntohs(port));
  return absl::OkStatus();
}

absl::Status Listener::BindPath(const std::string& path) {
  sockaddr_un address{.sun_family = AF_UNIX};
  if (path.empty()) return CannotListen(address_, ENOENT);
  if (path.size() >= sizeof address.sun_path) return CannotListen(address_, ENAMETOOLONG);
  path.copy(address.sun_path, path.size());
  if (IsAbandoned(address)) unlink(address.sun_path);
  if (const int error = AddSocket(reinterpret_cast<const sockaddr&>(address), sizeof address)) {
    return CannotListen(address_, error);
  }
  socket_path_ = path;
  return absl::OkStatus();
}

int Listener::AddSocket(const sockaddr& address, size_t size) {
  const int added = socket(address.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
  if (added < 0) return errno;
  SetOption(added, SOL_SOCKET, SO_REUSEADDR, 1);
  SetOption(added, IPPROTO_TCP, TCP_NODELAY, 1);  // Connections inherit it.
  SetOption(added, IPPROTO_IPV6, IPV6_V6ONLY, 1);
  if (bind(added, &address, size) == 0 && listen(added, SOMAXCONN) == 0) {
    sockets_.push_back(added);
    return 0;
  }
  const int error = errno;
  close(added);
  return error;
}

void Listener::Start(Accept accept) {
  thread_ = std::jthread(
      [this, accept = std::move(accept)](const std::stop_token& stop) { Run(stop, accept); });
}

// A new descriptor has the lowest free number, so the high numbers stay free for files.
void Listener::Run(const std::stop_token& stop, const Accept& accept) const {
  const size_t limit = OpenFileLimit();
  std::vector<pollfd> polled;
  polled.reserve(sockets_.size());
  for (const int socket : sockets_) polled.push_back({.fd = socket, .events = POLLIN});
  absl::Time next_warning;
  while (poll(polled.data(), polled.size(), -1), !stop.stop_requested()) {
    for (const pollfd& socket : polled) {
      if (socket.revents == 0) continue;
      const int connection = accept4(socket.fd, nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC);
      if (connection < 0) {
        // The connection is still queued, so poll would not wait.
        if (errno != EAGAIN && errno != ECONNABORTED) absl::SleepFor(absl::Milliseconds(20));
      } else if (static_cast<size_t>(connection) < limit - limit / 4) {
        accept(connection);
      } else {
        close(connection);
        if (absl::Now() < next_warning) continue;
        next_warning = absl::Now() + absl::Minutes(1);
        LogWarning(absl::StrCat("turning connections away, near the limit of ", limit,
                                " open files; raise it with `ulimit -n` or LimitNOFILE"));
      }
    }
  }
}

}  // namespace sdm::server
