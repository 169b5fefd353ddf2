#pragma once

#include <sys/socket.h>
#include <sys/un.h>

#include <cstddef>
#include <string>
#include <string_view>

#include "base/result.h"

// A client sends one line: an optional style, a command and its arguments, separated by spaces.
// The server answers "ok LENGTH" or "error LENGTH", a newline and that many bytes, and closes.
namespace sonde::runtime::control {

inline constexpr std::string_view kJsonStyle = "json";
inline constexpr std::string_view kTerminalStyle =
    "terminal";  // text, with traced control characters escaped
inline constexpr size_t kLongestRequest = 4096;

inline std::string encode_reply(bool is_ok, std::string_view body) {
  return fmt::format("{} {}\n{}", is_ok ? "ok" : "error", body.size(), body);
}

inline Result<std::string> decode_reply(std::string_view reply) {
  const std::string_view body = reply.substr(reply.find('\n') + 1);
  const std::string_view head = reply.substr(0, reply.size() - body.size());
  if (head == fmt::format("ok {}\n", body.size())) return std::string(body);
  if (head == fmt::format("error {}\n", body.size())) return failure("{}", body);
  return failure("the trace closed the connection before its answer was complete");
}

inline Result<sockaddr_un> socket_address(const std::string& path) {
  sockaddr_un address{.sun_family = AF_UNIX};
  if (path.empty() || path.size() >= sizeof(address.sun_path)) {
    return failure("the path of a control socket must have 1 to {} bytes: '{}'", sizeof(address.sun_path) - 1,
                   path);
  }
  path.copy(address.sun_path, path.size());
  return address;
}

inline int connect_to(int socket, const sockaddr_un& address) {
  return connect(socket, reinterpret_cast<const sockaddr*>(&address), sizeof(address));
}

}  // namespace sonde::runtime::control
