#include "runtime/control/servers.h"

#if SONDE_WITH_CONTROL
#include <memory>

#include "runtime/control/control_server.h"
#include "runtime/control/metrics_server.h"
#endif

namespace sonde::runtime {

#if SONDE_WITH_CONTROL

Result<std::vector<Server>> open_servers(const Options& options, Controls& controls) {
  std::vector<Server> servers;
  const auto add = [&]<typename T>(std::unique_ptr<T> server) {
    const int fd = server->fd();
    servers.push_back(
        {.fd = fd, .serve = [server = std::shared_ptr<T>(std::move(server))] { server->serve(); }});
  };
  if (!options.control_path.empty()) add(TRY(ControlServer::open(options.control_path, controls)));
  if (!options.metrics_address.empty()) {
    std::unique_ptr<MetricsServer> metrics = TRY(MetricsServer::open(options.metrics_address, controls));
    std::string greeting = fmt::format("Serving metrics at http://{}/metrics\n", metrics->address());
    add(std::move(metrics));
    servers.back().greeting = std::move(greeting);
  }
  return servers;
}

#else

Result<std::vector<Server>> open_servers(const Options& options, Controls& /*controls*/) {
  if (options.control_path.empty() && options.metrics_address.empty()) return {};
  return failure("this build has no --control or --metrics: it was configured with SONDE_WITH_CONTROL=OFF");
}

#endif

}  // namespace sonde::runtime
