#include "runtime/control/http_listener.h"

#include <netdb.h>
#include <sys/socket.h>

#include <array>
#include <charconv>
#include <cstdint>
#include <memory>

namespace sonde::runtime {

namespace {

struct Endpoint {
  std::string host;
  std::string port;
};

Result<Endpoint> parse_endpoint(const std::string& address) {
  const size_t colon = address.rfind(':');
  Endpoint endpoint{.port = address.substr(colon + 1)};
  if (colon != std::string::npos) endpoint.host = address.substr(0, colon);
  if (endpoint.host.starts_with('[') && endpoint.host.ends_with(']')) {
    endpoint.host = endpoint.host.substr(1, endpoint.host.size() - 2);
  }
  if (endpoint.host.empty()) endpoint.host = "127.0.0.1";

  uint16_t port = 0;
  const char* const end = endpoint.port.data() + endpoint.port.size();
  const auto [stop, error] = std::from_chars(endpoint.port.data(), end, port);
  if (error != std::errc() || stop != end) {
    return std::unexpected(Error{.message = fmt::format("--metrics: '{}' is not a port", endpoint.port),
                                 .help = "give PORT or HOST:PORT, such as 9464 or 0.0.0.0:9464"});
  }
  return endpoint;
}

std::string bound_address(int socket) {
  sockaddr_storage storage{};
  auto* const address = reinterpret_cast<sockaddr*>(&storage);
  socklen_t size = sizeof(storage);
  std::array<char, NI_MAXHOST> host{};
  std::array<char, NI_MAXSERV> port{};
  getsockname(socket, address, &size);
  getnameinfo(address, size, host.data(), host.size(), port.data(), port.size(),
              NI_NUMERICHOST | NI_NUMERICSERV);
  if (storage.ss_family == AF_INET6) return fmt::format("[{}]:{}", host.data(), port.data());
  return fmt::format("{}:{}", host.data(), port.data());
}

}  // namespace

Result<HttpListener> listen_for_http(const std::string& address) {
  const Endpoint endpoint = TRY(parse_endpoint(address));
  const addrinfo hints{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int error = getaddrinfo(endpoint.host.c_str(), endpoint.port.c_str(), &hints, &found);
      error != 0) {
    return failure("--metrics: cannot resolve '{}': {}", endpoint.host, gai_strerror(error));
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(found, freeaddrinfo);

  int error = 0;
  for (const addrinfo* candidate = found; candidate != nullptr; candidate = candidate->ai_next) {
    Fd listener(socket(candidate->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
    const int on = 1;
    if (listener && setsockopt(listener.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)) == 0 &&
        bind(listener.get(), candidate->ai_addr, candidate->ai_addrlen) == 0 &&
        listen(listener.get(), SOMAXCONN) == 0) {
      std::string bound = bound_address(listener.get());
      return HttpListener{.socket = std::move(listener), .address = std::move(bound)};
    }
    error = errno;
  }
  return system_failure(error, "cannot serve metrics on {}:{}", endpoint.host, endpoint.port);
}

}  // namespace sonde::runtime
