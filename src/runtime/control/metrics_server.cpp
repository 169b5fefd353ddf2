#include "runtime/control/metrics_server.h"

#include <microhttpd.h>
#include <sys/socket.h>

#include <algorithm>
#include <optional>
#include <vector>

#include "base/shared_library.h"
#include "output/metrics/page.h"
#include "runtime/control/http_listener.h"

namespace sonde::runtime {

namespace {

constexpr unsigned kMostScrapers = 64;
// The library stops accepting at its limit, so that must leave room for the clients that are being dropped.
constexpr unsigned kMostConnections = 2 * kMostScrapers;
constexpr unsigned kIdleSeconds = 10;
// Each round moves one buffer for each connection. What is left waits for the next call.
constexpr int kRoundsInOneCall = 64;

// libmicrohttpd brings a TLS library with it, which would cost every start some milliseconds.
struct Microhttpd {
  decltype(&MHD_start_daemon) start_daemon;
  decltype(&MHD_stop_daemon) stop_daemon;
  decltype(&MHD_get_daemon_info) get_daemon_info;
  decltype(&MHD_get_connection_info) get_connection_info;
  decltype(&MHD_get_timeout) get_timeout;
  decltype(&MHD_run) run;
  decltype(&MHD_create_response_from_buffer) create_response;
  decltype(&MHD_add_response_header) add_response_header;
  decltype(&MHD_queue_response) queue_response;
  decltype(&MHD_destroy_response) destroy_response;
};

Result<Microhttpd> load_microhttpd() {
  SharedLibrary library({"libmicrohttpd.so.12"});
  Microhttpd http{};
  library.bind(http.start_daemon, "MHD_start_daemon");
  library.bind(http.stop_daemon, "MHD_stop_daemon");
  library.bind(http.get_daemon_info, "MHD_get_daemon_info");
  library.bind(http.get_connection_info, "MHD_get_connection_info");
  library.bind(http.get_timeout, "MHD_get_timeout");
  library.bind(http.run, "MHD_run");
  library.bind(http.create_response, "MHD_create_response_from_buffer");
  library.bind(http.add_response_header, "MHD_add_response_header");
  library.bind(http.queue_response, "MHD_queue_response");
  library.bind(http.destroy_response, "MHD_destroy_response");
  if (library) return http;
  return std::unexpected(
      Error{.message = fmt::format("--metrics cannot load its HTTP library: {}",
                                   library.is_loaded() ? "it lacks a function" : library.error()),
            .help = "install libmicrohttpd12"});
}

Result<std::string> scrape(Controls& controls, output::ValuePrinter& values) {
  output::MetricsPage page(values);
  const std::vector<artifact::Map>& maps = controls.artifact().maps;
  for (uint32_t index = 0; index < maps.size(); ++index) {
    if (!output::is_metric(maps[index])) continue;
    page.add_map(TRY(controls.snapshot(index, Controls::Extent::kWithPastIntervals)));
  }
  return page.finish(controls.status().running, controls.losses());
}

}  // namespace

struct MetricsServer::State {
  struct Client {
    MHD_Connection* connection;
    bool has_asked = false;
  };

  Microhttpd http{};
  Controls* controls = nullptr;
  MHD_Daemon* daemon = nullptr;
  std::optional<output::ValuePrinter> values;
  std::optional<Result<std::string>> page;  // shared by the requests of one serve()
  std::vector<Client> clients;              // the one that connected or asked last is at the back

  void forget(MHD_Connection* connection) {
    std::erase_if(clients, [&](const Client& client) { return client.connection == connection; });
  }

  // Idle clients must not keep a new one out. Of those that have sent a whole request and those that have
  // not, the larger group loses its oldest, so that neither kind can crowd out the other.
  void admit(MHD_Connection* connection) {
    if (clients.size() >= kMostScrapers) {
      const bool most_have_asked = std::ranges::count_if(clients, &Client::has_asked) > kMostScrapers / 2;
      const auto oldest = std::ranges::find(clients, most_have_asked, &Client::has_asked);
      // The library closes the connection when it sees its end.
      shutdown(http.get_connection_info(oldest->connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd,
               SHUT_RDWR);
      clients.erase(oldest);
    }
    clients.push_back({.connection = connection});
  }

  MHD_Result reply(MHD_Connection* connection, unsigned status, std::string body) const {
    MHD_Response* const response = http.create_response(body.size(), body.data(), MHD_RESPMEM_MUST_COPY);
    if (response == nullptr) return MHD_NO;
    http.add_response_header(response, "Content-Type", "text/plain; version=0.0.4; charset=utf-8");
    const MHD_Result queued = http.queue_response(connection, status, response);
    http.destroy_response(response);
    return queued;
  }

  MHD_Result answer(MHD_Connection* connection, std::string_view path, std::string_view method) {
    forget(connection);
    clients.push_back({.connection = connection, .has_asked = true});
    if (path != "/metrics") return reply(connection, MHD_HTTP_NOT_FOUND, "The metrics are at /metrics.\n");
    if (method != "GET" && method != "HEAD")
      return reply(connection, MHD_HTTP_METHOD_NOT_ALLOWED, "Use GET.\n");
    if (!values) values.emplace(controls->artifact(), controls->names());
    if (!page) page = scrape(*controls, *values);
    if (!*page) return reply(connection, MHD_HTTP_INTERNAL_SERVER_ERROR, page->error().message + '\n');
    return reply(connection, MHD_HTTP_OK, **page);
  }
};

MetricsServer::MetricsServer() : state_(std::make_unique<State>()) {}

MetricsServer::~MetricsServer() {
  if (state_->daemon != nullptr) state_->http.stop_daemon(state_->daemon);
}

Result<std::unique_ptr<MetricsServer>> MetricsServer::open(const std::string& address, Controls& controls) {
  HttpListener listener = TRY(listen_for_http(address));
  std::unique_ptr<MetricsServer> server(new MetricsServer());
  server->address_ = listener.address;
  State& state = *server->state_;
  state.http = TRY(load_microhttpd());
  state.controls = &controls;

  const MHD_AccessHandlerCallback handler = [](void* self, MHD_Connection* connection, const char* path,
                                               const char* method, const char*, const char*, size_t*,
                                               void**) {
    return static_cast<State*>(self)->answer(connection, path, method);
  };
  const MHD_NotifyConnectionCallback on_connection = [](void* self, MHD_Connection* connection, void**,
                                                        MHD_ConnectionNotificationCode code) {
    if (code == MHD_CONNECTION_NOTIFY_STARTED) static_cast<State*>(self)->admit(connection);
    if (code == MHD_CONNECTION_NOTIFY_CLOSED) static_cast<State*>(self)->forget(connection);
  };
  state.daemon = state.http.start_daemon(MHD_USE_EPOLL, 0, nullptr, nullptr, handler, &state,  //
                                         MHD_OPTION_LISTEN_SOCKET, listener.socket.get(),      //
                                         MHD_OPTION_NOTIFY_CONNECTION, on_connection, &state,  //
                                         MHD_OPTION_CONNECTION_LIMIT, kMostConnections,        //
                                         MHD_OPTION_CONNECTION_TIMEOUT, kIdleSeconds, MHD_OPTION_END);
  if (state.daemon == nullptr) return failure("cannot start the metrics server on {}", listener.address);
  listener.socket.release();
  return server;
}

int MetricsServer::fd() const {
  return state_->http.get_daemon_info(state_->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
}

void MetricsServer::serve() {
  MHD_UNSIGNED_LONG_LONG wait = 0;
  for (int round = 0; round < kRoundsInOneCall && wait == 0; ++round) {
    state_->http.run(state_->daemon);
    if (state_->http.get_timeout(state_->daemon, &wait) == MHD_NO) break;
  }
  state_->page.reset();
}

}  // namespace sonde::runtime
