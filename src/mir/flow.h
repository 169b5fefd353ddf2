#pragma once

#include <cstdint>
#include <vector>

#include "mir/mir.h"

namespace sonde::mir {

// The shape of a function: which blocks run, in what order, and which come before which on every path.
class ControlFlow {
 public:
  explicit ControlFlow(const Function& function);

  // The reachable blocks in reverse postorder, with the true side of a branch first.
  [[nodiscard]] const std::vector<uint32_t>& order() const { return order_; }

  // These take reachable blocks only.
  [[nodiscard]] bool dominates(uint32_t first, uint32_t second) const;
  [[nodiscard]] uint32_t common_dominator(uint32_t first, uint32_t second) const;
  // The nearest dominator of `block`, or the block itself, that runs at most once.
  [[nodiscard]] uint32_t outside_loops(uint32_t block) const;

 private:
  struct Node {
    uint32_t position = 0;  // in order_
    uint32_t dominator = 0;
    // The blocks that this one dominates have the numbers [number, number + dominated).
    uint32_t number = 0;
    uint32_t dominated = 1;
    bool in_loop = false;
    std::vector<uint32_t> predecessors;  // in order
  };

  void find_order(const Function& function);
  void find_loops();
  void find_dominators();
  void number_dominator_tree();

  std::vector<uint32_t> order_;
  std::vector<Node> nodes_;
};

}  // namespace sonde::mir
