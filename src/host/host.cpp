#include "host/host.h"

#include <bpf/btf.h>

#include <algorithm>
#include <iterator>

#include "base/suggest.h"
#include "base/text.h"
#include "host/binary/demangle.h"
#include "host/kernel/btf.h"
#include "host/kernel/restrictions.h"

namespace sonde::host {
namespace {

std::unexpected<Error> absent(std::string message, std::string help = {}) {
  return std::unexpected(Error{.message = std::move(message), .code = ENOENT, .help = std::move(help)});
}

std::unexpected<Error> ambiguous(std::string_view name, const std::vector<KernelSymbol>& namesakes) {
  const auto alone = std::ranges::find_if(namesakes, [&](const KernelSymbol& each) {
    return std::ranges::count(namesakes, each.module, &KernelSymbol::module) == 1;
  });
  return std::unexpected(
      Error{.message = fmt::format("{} symbols of this kernel have the name '{}'", namesakes.size(), name),
            .code = ENOTUNIQ,
            .help = alone != namesakes.end()
                        ? fmt::format(R"(name the module, as in "{}:{}")", alone->home(), alone->name)
                        : "take the address of the right one from /proc/kallsyms"});
}

struct FoundType {
  const btf* types = nullptr;
  uint32_t id = 0;
};

Result<FoundType> find_type(Host& host, std::string_view name) {
  const Result<const btf*> vmlinux = host.kernel_btf();
  if (!vmlinux) return std::unexpected(vmlinux.error());
  if (const uint32_t id = find_c_type(*vmlinux, name)) return FoundType{*vmlinux, id};
  for (const std::string& module : host.btf_modules()) {
    const btf* types = host.module_btf(module);
    if (const uint32_t id = types == nullptr ? 0 : find_c_type(types, name)) return FoundType{types, id};
  }
  return absent(fmt::format("this kernel has no type '{}'", name));
}

}  // namespace

Result<KernelField> Host::kernel_field(std::string_view type, std::string_view member) {
  const FoundType found = TRY(find_type(*this, type));
  if (const std::optional<KernelField> field = find_btf_field(found.types, found.id, member)) return *field;
  return absent(fmt::format("'{}' has no field '{}' in this kernel", type, member));
}

Result<uint64_t> Host::kernel_type_size(std::string_view type) {
  const FoundType found = TRY(find_type(*this, type));
  const int64_t size = btf__resolve_size(found.types, found.id);
  if (size < 0) return absent(fmt::format("'{}' has no size in this kernel", type));
  return size;
}

Result<int64_t> Host::kernel_enumerator(std::string_view name) {
  if (const std::optional<int64_t> value = find_btf_enumerator(TRY(kernel_btf()), name)) return *value;
  for (const std::string& module : btf_modules()) {
    const btf* types = module_btf(module);
    if (types == nullptr) continue;
    if (const std::optional<int64_t> value = find_btf_enumerator(types, name)) return *value;
  }
  return absent(fmt::format("this kernel has no enumerator '{}'", name));
}

bool Host::has_kfunc(std::string_view name) {
  const Result<const btf*> vmlinux = kernel_btf();
  return vmlinux && find_btf_type(*vmlinux, name, BTF_KIND_FUNC) != 0;
}

Result<bool> Host::is_traceable(std::string_view function, std::string_view module) {
  const auto named = std::ranges::equal_range(*TRY(traceable_functions()), function, {}, &KernelSymbol::name);
  return std::ranges::any_of(named, [&](const KernelSymbol& each) { return each.is_in(module); });
}

bool Host::has_kernel_symbol(std::string_view name, std::string_view module) {
  return std::ranges::any_of(
      kernel_symbols(), [&](const KernelSymbol& each) { return each.name == name && each.is_in(module); });
}

Result<uint64_t> Host::kernel_symbol(std::string_view name) {
  const std::vector<KernelSymbol>& symbols = kernel_symbols();
  if (symbols.empty()) return failure("cannot read the kernel's symbols from /proc/kallsyms");
  const size_t colon = name.find(':');
  const std::string_view module = colon == std::string_view::npos ? "" : name.substr(0, colon);
  const std::string_view bare = name.substr(colon + 1);
  std::vector<KernelSymbol> found;
  std::ranges::copy_if(symbols, std::back_inserter(found),
                       [&](const KernelSymbol& each) { return each.name == bare && each.is_in(module); });
  const bool is_hidden = symbols.back().address == 0;
  if (found.empty()) {
    return absent(fmt::format("this kernel has no symbol '{}'{}", name,
                              is_hidden ? ", and hides the addresses of all that it has" : ""),
                  is_hidden ? kHiddenSymbolsHelp : "");
  }
  if (is_hidden) {
    return std::unexpected(Error{.message = fmt::format("the kernel hides the address of '{}'", name),
                                 .code = EPERM,
                                 .help = kHiddenSymbolsHelp});
  }
  if (found.front().address != found.back().address) return ambiguous(name, found);
  return found.front().address;
}

std::vector<std::string> Host::kernel_symbol_names() {
  std::vector<std::string> names;
  for (const KernelSymbol& symbol : kernel_symbols()) names.emplace_back(symbol.name);
  return names;
}

Result<UserSymbol> Host::user_symbol(const std::string& binary, std::string_view name) {
  const Binary& file = *TRY(this->binary(binary));
  const Binary::Symbol* symbol = file.find(name);
  if (symbol == nullptr && fetch_symbols(binary)) return user_symbol(binary, name);
  if (symbol == nullptr) {
    const auto named = std::ranges::find_if(file.symbols, [&](const Binary::Symbol& each) {
      return !has_wildcard(name) && matches_demangled(name, each.name);
    });
    if (named != file.symbols.end()) symbol = &*named;
  }
  if (symbol == nullptr) {
    std::vector<std::string> names;
    for (const Binary::Symbol& candidate : file.symbols) names.emplace_back(candidate.name);
    return absent(fmt::format("{} has no symbol '{}'", binary, name), did_you_mean(name, names));
  }
  const auto code = std::ranges::find(file.segments, true, &Binary::Segment::is_code);
  return UserSymbol{.name = symbol->name,
                    .address = symbol->address,
                    .size = symbol->size,
                    .is_relocated = file.is_relocated,
                    .in_executable = file.is_executable,
                    .code_start = code == file.segments.end() ? 0 : code->address};
}

}  // namespace sonde::host
