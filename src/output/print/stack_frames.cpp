#include "output/print/stack_frames.h"

#include <linux/bpf.h>

#include <cstddef>
#include "artifact/unwind_abi.h"
#include "base/text.h"

namespace sonde::output {

using Kind = artifact::Layout::Kind;

std::string source_suffix(const host::SourceFrame& frame) {
  if (frame.file.empty()) return {};
  return '@' + frame.file + (frame.line == 0 ? "" : ':' + std::to_string(frame.line));
}

const Symbol& StackFrames::kernel_symbol(uint64_t address) {
  const auto [entry, is_new] = symbols_.try_emplace({address, 0, 0, Role::kKernel});
  if (is_new) entry->second = names_->kernel_symbol(address);
  return entry->second;
}

const Symbol& StackFrames::user_symbol(const abi::Image& image, uint64_t address, bool is_caller) {
  const Role role = is_caller ? Role::kUserCaller : Role::kUser;
  const auto [entry, is_new] = symbols_.try_emplace({address, image.pid, image.time, role});
  if (is_new) entry->second = names_->user_symbol(image, address, is_caller);
  return entry->second;
}

const host::SourceFrames& StackFrames::user_source(const abi::Image& image, uint64_t address) {
  const auto [entry, is_new] = sources_.try_emplace({address, image.pid, image.time, Role::kUser});
  if (is_new) entry->second = names_->user_source(image, address);
  return entry->second;
}

const host::SourceFrames& StackFrames::kernel_source(uint64_t address) {
  const auto [entry, is_new] = sources_.try_emplace({address, 0, 0, Role::kKernel});
  if (is_new) entry->second = names_->kernel_source(address);
  return entry->second;
}

void StackFrames::add_addresses(std::string_view bytes) {
  for (size_t at = 0; read_as<uint64_t>(bytes, at) != 0; at += sizeof(uint64_t)) {
    frames_.push_back({.address = read_as<uint64_t>(bytes, at)});
  }
}

void StackFrames::add_build_ids(std::string_view bytes) {
  for (size_t at = 0; at < bytes.size(); at += sizeof(bpf_stack_build_id)) {
    const auto entry = read_as<bpf_stack_build_id>(bytes, at);
    if (entry.status == BPF_STACK_BUILD_ID_EMPTY) break;
    StackFrame& frame = frames_.emplace_back(StackFrame{.address = entry.offset});
    if (entry.status == BPF_STACK_BUILD_ID_VALID) {
      frame.build_id = slice(bytes, at + offsetof(bpf_stack_build_id, build_id), BPF_BUILD_ID_SIZE);
    }
  }
}

void StackFrames::name_other_frame(StackFrame& frame) {
  const Key key{frame.address, 0, 0, Role::kNotNative};
  const auto [symbol, is_new] = symbols_.try_emplace(key, Symbol{.name = "[truncated]"});
  host::SourceFrames& source = sources_[key];
  if (is_new && frame.address != abi::kCutMark) {
    const PythonFrame python = names_->python_frame(frame.address);
    symbol->second = {.name = python.function.empty() ? "[python]" : python.function,
                      .module = python.path,
                      .language = host::Language::kPython};
    source = {{.file = std::string(base_name(python.path)), .line = python.line}};
  }
  frame = {.symbol = &symbol->second, .source = source, .is_native = false};
}

abi::Image StackFrames::add_unwound(Value stack) {
  const std::optional<uint64_t> id = stack.sample_id();
  if (!id) {
    add_addresses(slice(stack.bytes, sizeof(abi::Image), stack.layout.size - sizeof(abi::Image)));
    return read_as<abi::Image>(stack.bytes);
  }
  const UnwoundStack* const unwound = names_->unwound_stack(*id);
  if (unwound == nullptr) return {};
  for (const uint64_t address : unwound->addresses) frames_.push_back({.address = address});
  if (stack.layout.count != 0 && frames_.size() > stack.layout.count) frames_.resize(stack.layout.count);
  return unwound->image;
}

const std::vector<StackFrame>& StackFrames::of(Value stack, StackDetail detail) {
  frames_.clear();
  const std::string_view bytes = slice(stack.bytes, 0, stack.layout.size);
  abi::Image image{};
  if (stack.kind() == Kind::kKernelStack) {
    add_addresses(bytes);
  } else if (stack.kind() == Kind::kUserStack) {
    image = read_as<abi::Image>(bytes);
    if (stack.layout.stack_mode == artifact::StackMode::kBuildId) {
      add_build_ids(slice(bytes, sizeof(image)));
      return frames_;
    }
    add_addresses(slice(bytes, sizeof(image)));
  } else {
    image = add_unwound(stack);
    for (StackFrame& frame : frames_) {
      if (static_cast<int64_t>(frame.address) < 0) name_other_frame(frame);
    }
  }
  for (size_t i = 0; detail != StackDetail::kAddresses && i < frames_.size(); ++i) {
    StackFrame& frame = frames_[i];
    if (!frame.is_native) continue;
    frame.symbol = stack.kind() == Kind::kKernelStack ? &kernel_symbol(frame.address)
                                                      : &user_symbol(image, frame.address, i > 0);
    if (detail != StackDetail::kSource) continue;
    // A call ends just before its return address, but a signal handler returns to the start of a function.
    const bool follows_call = i > 0 && (frame.symbol->name.empty() || frame.symbol->offset != 0);
    const uint64_t address = frame.address - (follows_call ? 1 : 0);
    frame.source = stack.kind() == Kind::kKernelStack ? kernel_source(address) : user_source(image, address);
  }
  return frames_;
}

}  // namespace sonde::output
