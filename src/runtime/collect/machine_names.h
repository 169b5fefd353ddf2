#pragma once

#include "host/host.h"
#include "output/data/names.h"
#include "runtime/progress.h"
#include "runtime/unwind/stack_table.h"
#include "symbols/kernel_source.h"
#include "symbols/symbolizer.h"

namespace sonde::runtime {

// Answers the output's questions from the machine that is being traced.
class MachineNames final : public output::Names {
 public:
  MachineNames(const artifact::Config& config, host::Host& host)
      : host_(host), symbolizer_(config, host.debuginfo_directories()), stacks_(symbolizer_) {}

  // The run keeps these two up to date.
  symbols::Symbolizer& symbolizer() { return symbolizer_; }
  StackTable& stacks() { return stacks_; }

  // Each symbol that is looked up advances `progress`, which may be null.
  void set_progress(Progress* progress) { progress_ = progress; }

  output::Symbol kernel_symbol(uint64_t address) override { return copy(symbolizer_.kernel(address)); }
  output::Symbol user_symbol(const abi::Image& image, uint64_t address, bool is_caller) override {
    return copy(is_caller ? symbolizer_.user_caller(image, address) : symbolizer_.user(image, address));
  }
  host::SourceFrames user_source(const abi::Image& image, uint64_t address) override {
    return symbolizer_.user_source(image, address);
  }
  host::SourceFrames kernel_source(uint64_t address) override {
    if (!kernel_source_) kernel_source_.emplace(host_);
    return kernel_source_->at(address);
  }
  const output::UnwoundStack* unwound_stack(uint64_t id) override { return stacks_.find(id); }
  output::PythonFrame python_frame(uint64_t word) override { return stacks_.python_frame(word); }
  std::string event_format(std::string_view subsystem, std::string_view event) override {
    const Result<const host::TracepointFormat*> format = host_.tracepoint_format(subsystem, event);
    return format ? (*format)->text : "";
  }
  std::optional<int64_t> kernel_enumerator(std::string_view name) override {
    const Result<int64_t> value = host_.kernel_enumerator(name);
    return value ? std::optional(*value) : std::nullopt;
  }

 private:
  output::Symbol copy(const symbols::Symbol& symbol) {
    if (progress_ != nullptr) progress_->advance();
    return {.name = std::string(symbol.name),
            .offset = symbol.offset,
            .size = symbol.size,
            .module = std::string(symbol.module),
            .build_id = std::string(symbol.build_id),
            .address_in_file = symbol.address_in_file,
            .language = symbol.language};
  }

  host::Host& host_;
  symbols::Symbolizer symbolizer_;
  StackTable stacks_;
  std::optional<symbols::KernelSource> kernel_source_;
  Progress* progress_ = nullptr;
};

}  // namespace sonde::runtime
