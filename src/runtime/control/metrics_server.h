#pragma once

#include <memory>
#include <string>

#include "base/result.h"
#include "runtime/control/controls.h"

namespace sonde::runtime {

// Answers Prometheus at /metrics, from the event loop and without ever blocking it.
class MetricsServer {
 public:
  // `address` is "[HOST:]PORT"; the host defaults to 127.0.0.1. `controls` must outlive the server.
  static Result<std::unique_ptr<MetricsServer>> open(const std::string& address, Controls& controls);
  ~MetricsServer();
  MetricsServer(const MetricsServer&) = delete;
  MetricsServer& operator=(const MetricsServer&) = delete;

  [[nodiscard]] int fd() const;
  void serve();

  // Where it listens, as "HOST:PORT": for port 0, with the one that the kernel chose.
  [[nodiscard]] const std::string& address() const { return address_; }

 private:
  struct State;
  MetricsServer();

  std::unique_ptr<State> state_;
  std::string address_;
};

}  // namespace sonde::runtime
