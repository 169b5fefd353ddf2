#pragma once

#include <array>
#include <cstdint>

#include "artifact/value_abi.h"

// The bytes of a Layout::Kind::kCallTree.
namespace sonde::abi {

// A tree keeps its first calls whatever they took. Of the later ones it keeps those that took their share of
// the time so far, which are the ones that explain a slow call.
inline constexpr uint32_t kFirstTreeCalls = 750;
inline constexpr uint32_t kMostTreeCalls = 1000;
inline constexpr uint32_t kTreeShareDivisor = 32;

struct TreeCall {
  static constexpr uint16_t kReturned = 1;
  static constexpr uint16_t kUnwound = 2;  // its frame was seen to be gone
  static constexpr uint16_t kIsRoot =
      4;  // it stands for a span that collects a tree, and is not shown in others
  static constexpr uint16_t kInKernel = 8;
  static constexpr uint16_t kIsUserCall = 16;
  static constexpr uint16_t kAtWaypoints = 32;
  static constexpr uint16_t kIsTailCall = 64;  // it ends when its parent does, with the same result

  uint64_t start;     // CLOCK_MONOTONIC
  uint64_t duration;  // until it returns: its stack frame, or 0
  uint64_t result;    // until it returns: its return address, or 0
  uint16_t site;      // in Artifact::sites
  uint16_t parent;    // these two are indexes of calls, counted as CallTree::first_index says
  uint16_t root;
  uint16_t flags;
};

// The span's own call follows, and then those within it in the order of their entries.
struct CallTree {
  BufferHeader header;  // the length is that of all that follows it
  uint32_t pid;
  uint32_t tid;
  uint64_t goroutine;  // 0 for the calls of a thread
  std::array<char, 16> comm;
  uint64_t entered;      // calls within it, kept or not
  uint32_t first_index;  // of the span's own call
  uint32_t is_cut;
};

}  // namespace sonde::abi
