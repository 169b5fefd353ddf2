#include "mir/flow.h"

#include <algorithm>
#include <optional>
#include <utility>

namespace sonde::mir {
namespace {

std::vector<uint32_t> successors(const Block& block) {
  if (block.instructions.empty()) return {};
  const Instruction& last = block.instructions.back();
  if (last.op == Op::kJump) return {static_cast<uint32_t>(last.immediate)};
  if (last.op == Op::kBranch) return {static_cast<uint32_t>(last.immediate), last.otherwise};
  return {};
}

}  // namespace

ControlFlow::ControlFlow(const Function& function) : nodes_(function.blocks.size()) {
  find_order(function);
  for (uint32_t position = 0; position < order_.size(); ++position) {
    const uint32_t block = order_[position];
    nodes_[block].position = position;
    for (const uint32_t next : successors(function.blocks[block])) nodes_[next].predecessors.push_back(block);
  }
  find_loops();
  find_dominators();
  number_dominator_tree();
}

void ControlFlow::find_order(const Function& function) {
  std::vector<bool> seen(function.blocks.size());
  std::vector<std::pair<uint32_t, std::vector<uint32_t>>> path;
  const auto enter = [&](uint32_t block) {
    seen[block] = true;
    path.emplace_back(block, successors(function.blocks[block]));
  };
  enter(0);
  while (!path.empty()) {
    auto& [block, unvisited] = path.back();
    if (unvisited.empty()) {
      order_.push_back(block);
      path.pop_back();
      continue;
    }
    const uint32_t next = unvisited.back();
    unvisited.pop_back();
    if (!seen[next]) enter(next);
  }
  std::ranges::reverse(order_);
}

// A block on a cycle lies, in the order, between the two ends of some edge that leads back.
void ControlFlow::find_loops() {
  uint32_t loop_end = 0;
  for (const uint32_t block : order_) {
    Node& node = nodes_[block];
    for (const uint32_t source : node.predecessors)
      loop_end = std::max(loop_end, nodes_[source].position + 1);
    node.in_loop = node.position < loop_end;
  }
}

// Cooper, Harvey and Kennedy's iteration. Taking the latest predecessor first keeps it linear for an
// exit block that thousands of statements jump to.
void ControlFlow::find_dominators() {
  for (bool first_round = true, changed = true; changed; first_round = false) {
    changed = first_round;
    for (uint32_t position = 1; position < order_.size(); ++position) {
      Node& node = nodes_[order_[position]];
      std::optional<uint32_t> found;
      for (size_t i = node.predecessors.size(); i-- > 0;) {
        const uint32_t source = node.predecessors[i];
        if (first_round && nodes_[source].position >= position) continue;
        found = common_dominator(found.value_or(source), source);
      }
      changed |= std::exchange(node.dominator, found.value_or(0)) != found;
    }
  }
}

void ControlFlow::number_dominator_tree() {
  for (size_t position = order_.size() - 1; position > 0; --position) {
    const Node& node = nodes_[order_[position]];
    nodes_[node.dominator].dominated += node.dominated;
  }
  std::vector<uint32_t> taken(nodes_.size(), 1);
  for (size_t position = 1; position < order_.size(); ++position) {
    Node& node = nodes_[order_[position]];
    node.number = nodes_[node.dominator].number + taken[node.dominator];
    taken[node.dominator] += node.dominated;
  }
}

bool ControlFlow::dominates(uint32_t first, uint32_t second) const {
  return nodes_[second].number - nodes_[first].number < nodes_[first].dominated;
}

uint32_t ControlFlow::common_dominator(uint32_t first, uint32_t second) const {
  while (first != second) {
    uint32_t& later = nodes_[first].position > nodes_[second].position ? first : second;
    later = nodes_[later].dominator;
  }
  return first;
}

uint32_t ControlFlow::outside_loops(uint32_t block) const {
  while (block != 0 && nodes_[block].in_loop) block = nodes_[block].dominator;
  return block;
}

}  // namespace sonde::mir
