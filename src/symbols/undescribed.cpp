#include "symbols/undescribed.h"

#include "arch/arch.h"
#include "host/binary/linkage.h"

namespace sonde::symbols {

std::vector<UndescribedCode> undescribed_code(const host::ElfFile& binary) {
  constexpr size_t kLargestVdso = 128 << 10;
  std::vector<UndescribedCode> found;
  for (const host::Linkage::Section& stubs : host::stub_sections(binary))
    found.push_back({.begin = stubs.address, .end = stubs.address + stubs.size});
  // The vDSO is linked at 0. A return address is looked up a byte before itself.
  const bool may_be_vdso =
      found.empty() && !arch::kSignalReturnCode.empty() && binary.contents().size() <= kLargestVdso;
  const size_t at = may_be_vdso ? binary.contents().find(arch::kSignalReturnCode) : std::string_view::npos;
  if (at != std::string_view::npos)
    found.push_back(
        {.begin = at - 1, .end = at + arch::kSignalReturnCode.size(), .returns_from_signal = true});
  return found;
}

}  // namespace sonde::symbols
