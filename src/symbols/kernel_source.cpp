#include "symbols/kernel_source.h"

#include "host/binary/source/dwarf_source.h"

namespace sonde::symbols {

KernelSource::KernelSource(host::Host& host) {
  const Result<std::string> path = host.kernel_debug_file();
  const host::Binary* const vmlinux = path ? host.binary(*path).value_or(nullptr) : nullptr;
  const host::Binary::Symbol* const linked = vmlinux != nullptr ? vmlinux->find("schedule") : nullptr;
  const uint64_t loaded = linked != nullptr ? host.kernel_symbol(linked->name).value_or(0) : 0;
  if (loaded == 0) return;
  index_ = host.code_index(*path);
  slide_ = loaded - linked->address;
}

host::SourceFrames KernelSource::at(uint64_t address) const {
  return index_ == nullptr ? host::SourceFrames() : host::source_at(*index_, address - slide_, false);
}

}  // namespace sonde::symbols
