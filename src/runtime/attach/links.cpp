#include "runtime/attach/links.h"

#include <algorithm>

#include "base/helper_thread.h"

namespace sonde::runtime {

void LinkCloser::close(std::vector<Link> links) {
  constexpr size_t kMostThreads = 64;
  std::vector<std::vector<Link>> shares(std::min(links.size(), kMostThreads));
  for (size_t i = 0; i < links.size(); ++i) shares[i % shares.size()].push_back(std::move(links[i]));
  for (std::vector<Link>& share : shares)
    threads_.push_back(try_thread([share = std::move(share)]() mutable { share.clear(); }));
}

void LinkCloser::wait() { threads_.clear(); }

}  // namespace sonde::runtime
