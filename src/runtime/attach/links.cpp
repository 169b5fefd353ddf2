#include "runtime/attach/links.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/helper_thread.h"
#include "runtime/process/outliving.h"

namespace sonde::runtime {
namespace {

// Runs in a child. The last close of a link is the slow one, so it waits for the parent to close `go`.
[[noreturn]] void close_and_exit(std::vector<Link> links, int go) {
  std::vector<int> kept{go};
  for (const Link& link : links) kept.insert(kept.end(), {link.link.get(), link.event.get()});
  std::ranges::sort(kept);
  prepare_to_outlive_parent("sonde-detach", kept);
  char nothing = 0;
  std::ignore = read(go, &nothing, 1);
  LinkCloser().close(std::move(links));
  _exit(0);
}

}  // namespace

void LinkCloser::close(std::vector<Link> links) {
  constexpr size_t kMostThreads = 64;
  std::vector<std::vector<Link>> shares(std::min(links.size(), kMostThreads));
  for (size_t i = 0; i < links.size(); ++i) shares[i % shares.size()].push_back(std::move(links[i]));
  for (std::vector<Link>& share : shares)
    threads_.push_back(try_thread([share = std::move(share)]() mutable { share.clear(); }));
}

void LinkCloser::close_in_another_process(std::vector<Link> links) {
  std::array<int, 2> ends{};
  if (links.empty() || pipe2(ends.data(), O_CLOEXEC) != 0) return close(std::move(links));
  const Fd read_end(ends[0]);
  Fd write_end(ends[1]);
  const pid_t child = fork();
  if (child < 0) return close(std::move(links));
  if (child == 0) {
    write_end.reset();
    close_and_exit(std::move(links), read_end.get());
  }
  setpgid(child, child);  // it is no part of the shell's job
  links.clear();
}

void LinkCloser::wait() { threads_.clear(); }

}  // namespace sonde::runtime
