#include "runtime/attach/kernel_addresses.h"

#include <algorithm>

namespace sonde::runtime {

std::string kprobe_function(const artifact::Site& site) {
  return site.target.empty() || site.target == host::kVmlinux ? site.symbol : site.target + ":" + site.symbol;
}

void KernelAddresses::read_symbols() {
  for (const artifact::Site& site : artifact_.sites) by_name_.try_emplace(site.symbol);
  for (const host::KernelSymbol& symbol : kallsyms_.emplace().symbols()) {
    if (symbol.name == "_etext" && symbol.address != 0) end_of_text_ = symbol.address;
    if (const auto named = by_name_.find(symbol.name); named != by_name_.end())
      named->second.push_back(&symbol);
  }
}

Result<std::vector<uint64_t>> KernelAddresses::of(const artifact::Site& site, bool is_for_multi_link) {
  // For more names than this, reading all of the symbols is quicker than asking about each.
  constexpr size_t kMostQuestions = 16;
  const std::vector<uint64_t> by_name{kByName};

  if (site.symbol.empty()) return by_name;
  if (!kallsyms_) {
    if (!is_for_multi_link && ++questions_ <= kMostQuestions && !host_.may_have_namesakes(site.symbol))
      return by_name;
    read_symbols();
  }
  std::vector<const host::KernelSymbol*> named = by_name_[site.symbol];
  const bool is_shared = named.size() > 1;
  const bool is_hidden = kallsyms_->symbols().empty() || kallsyms_->symbols().back().address == 0;
  if (!is_shared && (is_hidden || !is_for_multi_link)) return by_name;

  std::erase_if(named, [&](const host::KernelSymbol* each) { return !each->is_in(site.target); });
  // The name of a module can go with that of a function, but not into a multi link.
  if (named.size() == 1 && !site.target.empty() && !named.front()->module.empty() && !is_for_multi_link)
    return by_name;
  if (is_hidden) {
    return std::unexpected(Error{
        .message = "several symbols have that name, and the kernel hides the addresses that tell them apart",
        .help = "run as root or with CAP_SYSLOG, with kernel.kptr_restrict below 2"});
  }
  std::vector<uint64_t> addresses;
  for (const host::KernelSymbol* symbol : named) {
    // What follows the text of vmlinux ran at boot, and has been freed.
    const bool is_gone = symbol->module.empty() && symbol->address >= end_of_text_;
    if (symbol->is_function && !is_gone && std::ranges::count(addresses, symbol->address) == 0)
      addresses.push_back(symbol->address);
  }
  if (addresses.empty()) return failure("the kernel has no such function");
  if (addresses.size() > 1 && site.symbol_offset != 0) {
    return std::unexpected(
        Error{.message = fmt::format("{} functions have that name, and the offset means other code in each",
                                     addresses.size()),
              .help = "name the module, or take an address from /proc/kallsyms"});
  }
  return addresses;
}

}  // namespace sonde::runtime
