#include "cli/notify.h"

#include <sys/socket.h>
#include <sys/un.h>

#include <cstddef>
#include <cstdlib>
#include <string>

#include "base/fd.h"

namespace sonde::cli {

void notify_service_manager(std::string_view state) {
  const char* const variable = std::getenv("NOTIFY_SOCKET");
  const std::string_view path = variable != nullptr ? variable : "";
  sockaddr_un address{.sun_family = AF_UNIX};
  if (path.empty() || path.size() >= sizeof(address.sun_path)) return;
  path.copy(&address.sun_path[0], path.size());
  if (path.front() == '@') address.sun_path[0] = '\0';

  const Fd manager(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  sendto(manager.get(), state.data(), state.size(), MSG_NOSIGNAL | MSG_DONTWAIT,
         static_cast<const sockaddr*>(static_cast<const void*>(&address)),
         static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + path.size()));
}

bool is_main_process_of_service() {
  const char* const started = std::getenv("SYSTEMD_EXEC_PID");
  return started != nullptr && std::to_string(getpid()) == started;
}

}  // namespace sonde::cli
