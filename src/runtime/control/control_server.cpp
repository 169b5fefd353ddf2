#include "runtime/control/control_server.h"

#include <sys/epoll.h>
#include <sys/stat.h>

#include <array>

#include "base/clock.h"
#include "runtime/control/control_commands.h"
#include "runtime/control/control_protocol.h"

namespace sonde::runtime {

namespace {

constexpr uint64_t kListenerId = 0;
constexpr size_t kMostClients = 32;
constexpr int64_t kPatienceSeconds = 10;

int64_t monotonic_seconds() { return static_cast<int64_t>(now() / kSecond); }

Fd unix_socket() { return Fd(socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)); }

Result<> remove_if_stale(const std::string& path, const sockaddr_un& address) {
  struct stat file{};
  if (lstat(path.c_str(), &file) != 0) return {};
  if (!S_ISSOCK(file.st_mode)) {
    return std::unexpected(Error{.message = fmt::format("{} exists and is not a socket", path),
                                 .help = "give --control another path, or remove the file"});
  }
  const Fd probe = unix_socket();
  if (control::connect_to(probe.get(), address) == 0 || errno != ECONNREFUSED) {
    return std::unexpected(Error{.message = fmt::format("{} is in use by another program", path),
                                 .help = "give --control another path, or stop that program"});
  }
  if (unlink(path.c_str()) != 0) return system_failure(errno, "cannot remove the stale socket {}", path);
  return {};
}

// The socket file's mode keeps other users out too, but the owner of its directory can change that.
bool is_trusted(int socket) {
  ucred peer{};
  socklen_t size = sizeof(peer);
  return getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
         (peer.uid == 0 || peer.uid == geteuid());
}

}  // namespace

Result<std::unique_ptr<ControlServer>> ControlServer::open(const std::string& path, Controls& controls) {
  std::unique_ptr<ControlServer> server(new ControlServer(path, controls));
  TRY(server->listen_at_path());
  return server;
}

Result<> ControlServer::listen_at_path() {
  const sockaddr_un address = TRY(control::socket_address(path_));
  TRY(remove_if_stale(path_, address));
  listener_ = unix_socket();
  events_ = Fd(epoll_create1(EPOLL_CLOEXEC));
  // The file takes its mode from the socket, so it is never open to others, not even for a moment.
  struct stat file{};
  if (!listener_ || !events_ || fchmod(listener_.get(), S_IRUSR | S_IWUSR) != 0 ||
      bind(listener_.get(), reinterpret_cast<const sockaddr*>(&address), sizeof(address)) != 0 ||
      lstat(path_.c_str(), &file) != 0) {
    return system_failure(errno, "cannot make the control socket {}", path_);
  }
  inode_ = file.st_ino;
  if (listen(listener_.get(), SOMAXCONN) != 0) return system_failure(errno, "cannot listen on {}", path_);
  watch(EPOLL_CTL_ADD, kListenerId, listener_.get(), EPOLLIN);
  return {};
}

ControlServer::~ControlServer() {
  struct stat file{};
  if (lstat(path_.c_str(), &file) == 0 && S_ISSOCK(file.st_mode) && file.st_ino == inode_)
    unlink(path_.c_str());
}

void ControlServer::watch(int operation, uint64_t id, int socket, uint32_t events) {
  epoll_event event{.events = events, .data = {.u64 = id}};
  epoll_ctl(events_.get(), operation, socket, &event);
}

void ControlServer::accept_clients() {
  // New clients evict the oldest. Accepting only half of the limit at a time means that each is read first.
  for (size_t accepted = 0; accepted < kMostClients / 2; ++accepted) {
    Fd socket(accept4(listener_.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
    if (!socket) return;
    if (!is_trusted(socket.get())) {
      Client stranger{
          .socket = std::move(socket),
          .reply = control::encode_reply(false, "only root and the trace's own user may control it")};
      send_reply(stranger);
      continue;
    }
    if (clients_.size() >= kMostClients) clients_.erase(clients_.begin());
    watch(EPOLL_CTL_ADD, ++last_id_, socket.get(), EPOLLIN);
    clients_[last_id_] = {.socket = std::move(socket), .deadline = monotonic_seconds() + kPatienceSeconds};
  }
}

bool ControlServer::receive(Client& client) {
  std::array<char, control::kLongestRequest> bytes{};
  const ssize_t size = recv(client.socket.get(), bytes.data(), bytes.size(), 0);
  if (size < 0) return errno == EAGAIN || errno == EINTR;
  if (size == 0) return false;  // the client closed before the end of its line
  client.request.append(bytes.data(), size);

  const size_t end = client.request.find('\n');
  if (end < control::kLongestRequest) {
    const Result<std::string> result = control::execute(client.request.substr(0, end), *controls_);
    client.reply = control::encode_reply(result.has_value(), result ? *result : result.error().message);
  } else if (client.request.size() >= control::kLongestRequest) {
    client.reply = control::encode_reply(false, "the request is too long");
  }
  return true;
}

bool ControlServer::send_reply(Client& client) {
  const std::string_view rest = std::string_view(client.reply).substr(client.sent);
  const ssize_t size = send(client.socket.get(), rest.data(), rest.size(), MSG_NOSIGNAL);
  if (size < 0) return errno == EAGAIN || errno == EINTR;
  client.sent += size;
  client.deadline = monotonic_seconds() + kPatienceSeconds;
  return client.sent < client.reply.size();
}

bool ControlServer::advance(uint64_t id, Client& client) {
  if (client.reply.empty()) {
    if (!receive(client)) return false;
    if (client.reply.empty()) return true;
    watch(EPOLL_CTL_MOD, id, client.socket.get(), EPOLLOUT);
  }
  return send_reply(client);
}

void ControlServer::serve() {
  std::array<epoll_event, kMostClients + 1> events{};
  const int count = epoll_wait(events_.get(), events.data(), events.size(), 0);
  bool has_callers = false;
  for (int i = 0; i < count; ++i) {
    const uint64_t id = events[i].data.u64;
    has_callers = has_callers || id == kListenerId;
    const auto client = clients_.find(id);
    if (client != clients_.end() && !advance(id, client->second)) clients_.erase(client);
  }
  if (has_callers) accept_clients();
  std::erase_if(clients_,
                [now = monotonic_seconds()](const auto& entry) { return entry.second.deadline < now; });
}

}  // namespace sonde::runtime
