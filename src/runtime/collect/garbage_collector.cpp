#include "runtime/collect/garbage_collector.h"

#include <algorithm>

#include "base/bytes.h"

namespace sonde::runtime {
namespace {

using Kind = artifact::Layout::Kind;

bool holds_user_address(const artifact::Layout& layout) {
  return output::holds(layout, Kind::kUserSymbol) || output::holds(layout, Kind::kUserStack) ||
         output::holds(layout, Kind::kUnwoundStack);
}

}  // namespace

bool has_user_addresses(const artifact::Map& map) {
  return holds_user_address(map.value) ||
         std::ranges::any_of(map.tables, holds_user_address, &artifact::HashTable::key);
}

void GarbageCollector::keep(output::Value leaf) {
  if (leaf.kind() == Kind::kUserSymbol || leaf.kind() == Kind::kUserStack) {
    symbolizer_.keep(read_as<abi::Image>(leaf.bytes));
  } else if (leaf.kind() == Kind::kUnwoundStack) {
    stacks_.keep(leaf);
  }
}

Result<> GarbageCollector::sweep_if_due(const Roots& roots) {
  if (sweepable() < due_at_ || ring_.consumed() < ring_position_) return {};
  size_t values = 0;
  TRY(roots([&](output::Value value) {
    ++values;
    output::for_each_leaf(value, [this](output::Value leaf) { keep(leaf); });
  }));
  stacks_.sweep();
  symbolizer_.sweep();
  ring_position_ = ring_.produced();
  // In proportion to this sweep's work, so that sweeping costs a constant for each process and stack.
  due_at_ = sweepable() + std::max(kLeastGrowth, (sweepable() + values) / 4);
  return {};
}

}  // namespace sonde::runtime
