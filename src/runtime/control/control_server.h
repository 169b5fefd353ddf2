#pragma once

#include <sys/types.h>

#include <cstdint>
#include <map>
#include <memory>
#include <string>

#include "base/fd.h"
#include "base/result.h"
#include "runtime/control/controls.h"

namespace sonde::runtime {

// The Unix socket that sondectl talks to. It never waits for a client.
class ControlServer {
 public:
  // Replaces a socket at `path` that nothing listens on, but no other file. `controls` must outlive it.
  static Result<std::unique_ptr<ControlServer>> open(const std::string& path, Controls& controls);
  ~ControlServer();
  ControlServer(const ControlServer&) = delete;
  ControlServer& operator=(const ControlServer&) = delete;

  [[nodiscard]] int fd() const { return events_.get(); }
  void serve();

 private:
  struct Client {
    Fd socket;
    std::string request;
    std::string reply;  // not empty once the request is complete
    size_t sent = 0;
    int64_t deadline = 0;
  };

  ControlServer(std::string path, Controls& controls) : path_(std::move(path)), controls_(&controls) {}

  Result<> listen_at_path();
  void accept_clients();
  void watch(int operation, uint64_t id, int socket, uint32_t events);
  // Each gives false when the connection should be closed.
  bool advance(uint64_t id, Client& client);
  bool receive(Client& client);
  static bool send_reply(Client& client);

  std::string path_;
  Controls* controls_;
  Fd listener_;
  Fd events_;
  ino_t inode_ = 0;  // of the file that this server made
  uint64_t last_id_ = 0;
  std::map<uint64_t, Client> clients_;  // oldest first
};

}  // namespace sonde::runtime
