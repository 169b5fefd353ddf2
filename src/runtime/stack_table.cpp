#include "runtime/stack_table.h"

#include <string>

#include "runtime/memory.h"

namespace sonde::runtime {
namespace {

constexpr uint64_t kLasting = uint64_t{1} << 63;
constexpr size_t kMostFrames = 1024;

}  // namespace

std::vector<uint32_t> sample_id_offsets(const artifact::Layout& layout) {
  using Kind = artifact::Layout::Kind;
  if (layout.kind == Kind::kUnwoundStack) return {0};
  std::vector<uint32_t> offsets;
  for (const artifact::Layout::Field& field : layout.fields) {
    const uint32_t count = layout.kind == Kind::kArray ? layout.count : 1;
    for (const uint32_t inner : sample_id_offsets(field.layout)) {
      for (uint32_t i = 0; i < count; ++i) offsets.push_back(field.offset + (i * field.layout.size) + inner);
    }
  }
  return offsets;
}

void StackTable::add_sample(std::string_view arguments) {
  const auto sample = read_as<abi::StackSample>(arguments);
  if (arguments.size() < sizeof(sample) || samples_.contains(sample.id)) return;
  std::vector<uint64_t> addresses =
      symbolizer_.unwind(sample, arguments.substr(sizeof(sample), sample.size), kMostFrames);
  std::string key(bytes_of(sample.image));
  for (const uint64_t address : addresses) key += bytes_of(address);
  const size_t index = index_.insert(0, key);
  if (index == stacks_.size()) stacks_.push_back({.image = sample.image, .addresses = std::move(addresses)});
  samples_.emplace(sample.id, kLasting | index);
}

uint64_t StackTable::lasting_id(uint64_t id) const {
  if ((id & kLasting) != 0) return id;
  const auto found = samples_.find(id);
  return found == samples_.end() ? 0 : found->second;
}

const output::UnwoundStack* StackTable::find(uint64_t id) const {
  const uint64_t index = lasting_id(id) ^ kLasting;
  return index < stacks_.size() ? &stacks_[index] : nullptr;
}

void StackTable::forget_samples(uint64_t up_to, const std::unordered_set<uint64_t>& still_used) {
  std::erase_if(samples_, [&](const auto& sample) {
    return sample.first <= up_to && !still_used.contains(sample.first);
  });
}

}  // namespace sonde::runtime
