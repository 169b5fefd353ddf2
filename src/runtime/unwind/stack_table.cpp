#include "runtime/unwind/stack_table.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "artifact/unwind_abi.h"
#include "base/bytes.h"

namespace sonde::runtime {
namespace {

using Kind = artifact::Action::Kind;

constexpr uint64_t kLasting = uint64_t{1} << 63;
constexpr uint32_t kMostFrames = 1024;
// The pieces of a copy whose own record was lost would otherwise stay for ever.
constexpr size_t kMostOpenCopies = 1024;

std::vector<uint64_t> words_of(std::string_view bytes) {
  std::vector<uint64_t> words;
  while (!bytes.empty()) words.push_back(take<uint64_t>(bytes));
  return words;
}

}  // namespace

bool StackTable::Order::operator()(const output::UnwoundStack& a, const output::UnwoundStack& b) const {
  return std::tie(a.image.pid, a.image.time, a.addresses) < std::tie(b.image.pid, b.image.time, b.addresses);
}

void StackTable::add(const artifact::Action& action, std::string_view arguments) {
  if (action.kind == Kind::kStackSample) return add_sample(action.arguments, arguments);
  if (action.kind == Kind::kPythonCode) return add_code(read_as<abi::PythonCode>(arguments));
  const auto piece = take<abi::MemoryPiece>(arguments);
  if (abi::is_sample(piece.owner) && samples_.contains(piece.owner & ~abi::kTagMask)) return;
  if (copies_.size() >= kMostOpenCopies && !copies_.contains(piece.owner)) copies_.erase(copies_.begin());
  copies_[piece.owner].add(piece.address, arguments);
}

symbols::MemoryCopy StackTable::take_copy(uint64_t owner) {
  auto found = copies_.extract(owner);
  return found ? std::move(found.mapped()) : symbols::MemoryCopy();
}

void StackTable::add_sample(const artifact::Layout& wanted, std::string_view arguments) {
  if (arguments.size() < sizeof(abi::StackSample)) return;
  symbols::StackCopy copy{.sample = take<abi::StackSample>(arguments)};
  const abi::StackSample& sample = copy.sample;
  if (samples_.contains(sample.id)) return;
  copy.memory = take_copy(abi::kSampleTag | sample.id);
  copy.memory.add(sample.registers[arch::kStackPointer / sizeof(uint64_t)], slice(arguments, 0, sample.size));
  copy.python = words_of(slice(arguments, sample.size));

  const size_t limit = wanted.count == 0 ? kMostFrames : std::min(wanted.count, kMostFrames);
  std::vector<uint64_t> frames = symbolizer_.unwind(copy, limit + 1, [&](symbols::MappedFile& file) {
    if (tables_) tables_->load(file, static_cast<pid_t>(sample.image.pid));
  });
  if (frames.size() > limit) {
    frames.pop_back();
    if (wanted.marks_cut) frames.back() = abi::kCutMark;
  }
  // pystack sends a copy only to have tables loaded.
  if (wanted.kind == artifact::Layout::Kind::kUnwoundStack && std::ranges::count(frames, abi::kCutMark) != 0)
    ++cut_count_;
  const auto [known, is_new] = ids_.try_emplace({.image = sample.image, .addresses = std::move(frames)});
  if (is_new) {
    known->second = kLasting | ++last_id_;
    stacks_.emplace(known->second, Entry{.stack = &known->first});
  }
  samples_.emplace(sample.id, known->second);
}

void StackTable::add_code(const abi::PythonCode& described) {
  const symbols::MemoryCopy copy = take_copy(described.id);
  if (!code_.contains(described.id)) code_.emplace(described.id, symbols::PythonCode(described, copy));
  keep_code(described.id);
}

uint64_t StackTable::lasting_id(uint64_t id) const {
  if ((id & kLasting) != 0) return id;
  const auto found = samples_.find(id);
  return found == samples_.end() ? 0 : found->second;
}

const output::UnwoundStack* StackTable::find(uint64_t id) const {
  static const output::UnwoundStack forgotten{.addresses = {abi::kCutMark}};
  const auto found = stacks_.find(lasting_id(id));
  if (found != stacks_.end()) return found->second.stack;
  return id == 0 ? nullptr : &forgotten;
}

std::string StackTable::replacement(output::Value stack) const {
  const uint64_t id = stack.sample_id().value_or(0);
  if (stack.layout.is_sample_id()) return std::string(bytes_of(lasting_id(id)));
  std::string bytes(bytes_of(read_as<abi::Image>(stack.bytes)));
  if (const output::UnwoundStack* const found = find(id)) {
    for (const uint64_t word : found->addresses) bytes += bytes_of(word);
  }
  return bytes;
}

output::PythonFrame StackTable::python_frame(uint64_t word) const {
  const auto found = code_.find(word & ~abi::kPythonPositionMask);
  if (found == code_.end()) return {};
  const symbols::PythonCode& code = found->second.code;
  return {.function = code.name(), .path = code.file(), .line = code.line(word)};
}

void StackTable::forget_samples(uint64_t up_to, const std::unordered_set<uint64_t>& still_used) {
  std::erase_if(samples_, [&](const auto& sample) {
    return sample.first <= up_to && !still_used.contains(sample.first);
  });
}

void StackTable::keep_stack(uint64_t id) {
  if (const auto found = stacks_.find(id); found != stacks_.end()) found->second.is_kept = true;
}

void StackTable::keep_code(uint64_t word) {
  if (!abi::is_python_frame(word)) return;
  if (const auto found = code_.find(word & ~abi::kPythonPositionMask); found != code_.end())
    found->second.wanted_in = sweeps_ + 1;
}

void StackTable::keep(output::Value stack) {
  if (stack.layout.is_sample_id()) return keep_stack(read_as<uint64_t>(stack.bytes));
  std::string_view bytes = slice(stack.bytes, 0, stack.layout.size);
  symbolizer_.keep(take<abi::Image>(bytes));
  while (const auto word = take<uint64_t>(bytes)) keep_code(word);
}

void StackTable::sweep() {
  for (const auto& [sample, id] : samples_) keep_stack(id);
  for (auto known = ids_.begin(); known != ids_.end();) {
    const auto entry = stacks_.find(known->second);
    if (std::exchange(entry->second.is_kept, false)) {
      for (const uint64_t word : known->first.addresses) keep_code(word);
      symbolizer_.keep(known++->first.image);
    } else {
      stacks_.erase(entry);
      known = ids_.erase(known);
    }
  }
  if (tables_) tables_->forget_sent_code();
  ++sweeps_;
  std::erase_if(code_, [&](const auto& each) { return each.second.wanted_in + 2 <= sweeps_; });
}

}  // namespace sonde::runtime
