// The client of a trace's control socket.

#include <unistd.h>

#include <array>
#include <cstdio>
#include <span>
#include <string>
#include <vector>

#include "base/fd.h"
#include "base/file.h"
#include "runtime/control/control_protocol.h"

namespace sonde {

namespace {

namespace control = runtime::control;

constexpr std::string_view kUsage = R"(Usage: sondectl [-f text|json] SOCKET COMMAND

Controls a sonde or sonde-run that was started with --control SOCKET.

Commands:
  start                attach the probes
  stop                 detach the probes, and keep the data
  dump [MAP [COLUMN]]  print the maps, one map or one column, and leave them as they are
  reset                empty the aggregations
  status               say whether the trace is running, and what it has lost

Options:
  -f FORMAT            text (the default) or json
  -h, --help           show this help
  -V, --version        show the version
)";

// A trace that is frozen must not hang its client for ever.
constexpr time_t kAnswerSeconds = 60;

std::unexpected<Error> misuse(std::string message) {
  return std::unexpected(Error{.message = std::move(message), .help = "see sondectl --help"});
}

Result<Fd> connect_to_trace(const std::string& path) {
  const sockaddr_un address = TRY(control::socket_address(path));
  Fd trace(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const timeval patience{.tv_sec = kAnswerSeconds};
  setsockopt(trace.get(), SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience));
  setsockopt(trace.get(), SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience));
  if (control::connect_to(trace.get(), address) == 0) return trace;
  Error error = system_failure(errno, "cannot connect to {}", path).error();
  error.help = error.code == EACCES ? "run sondectl as root, or as the user that runs the trace"
                                    : "start the trace with --control " + path;
  return std::unexpected(error);
}

Result<std::string> ask(const std::string& path, const std::string& request) {
  const Fd trace = TRY(connect_to_trace(path));
  // A trace that refuses us closes at once, but says why first: so read even if this fails.
  send(trace.get(), request.data(), request.size(), MSG_NOSIGNAL);
  std::string reply;
  std::array<char, 65536> bytes{};
  ssize_t size = 0;
  while ((size = recv(trace.get(), bytes.data(), bytes.size(), 0)) != 0) {
    if (size > 0) reply.append(bytes.data(), size);
    if (size < 0 && errno == EAGAIN)
      return failure("the trace at {} gave no answer in {} s", path, kAnswerSeconds);
    if (size < 0 && errno != EINTR) break;
  }
  return control::decode_reply(reply);
}

Result<std::string> run(std::span<char* const> arguments) {
  std::vector<std::string> words;
  std::string format = "text";
  for (size_t i = 0; i < arguments.size(); ++i) {
    const std::string_view argument = arguments[i];
    if (argument == "-h" || argument == "--help") return std::string(kUsage);
    if (argument == "-V" || argument == "--version") return "sondectl v" SONDE_VERSION "\n";
    if (argument == "-f") {
      format = ++i < arguments.size() ? arguments[i] : "";
    } else if (argument.starts_with('-')) {
      return misuse(fmt::format("unknown option {}", argument));
    } else {
      words.emplace_back(argument);
    }
  }
  if (format != "text" && format != "json") return misuse("-f takes text or json");
  if (words.size() < 2) return misuse("give the socket and a command: start, stop, dump, reset or status");

  std::string request;
  if (format == "json") request = control::kJsonStyle;
  if (format == "text" && isatty(STDOUT_FILENO) == 1) request = control::kTerminalStyle;
  for (const std::string& word : std::span(words).subspan(1)) {
    if (word.contains('\n')) return misuse("a command cannot have a line break in it");
    request.append(" ").append(word);
  }
  return ask(words[0], request + '\n');
}

}  // namespace

}  // namespace sonde

int main(int argc, char** argv) {
  const sonde::Result<std::string> text = sonde::run(std::span(argv, argc).subspan(argc > 0 ? 1 : 0));
  const sonde::Result<> result =
      text ? sonde::write_all(STDOUT_FILENO, *text) : std::unexpected(text.error());
  if (result) return 0;
  fmt::print(stderr, "ERROR: {}\n", result.error().message);
  if (!result.error().help.empty()) fmt::print(stderr, "help: {}\n", result.error().help);
  return 1;
}
