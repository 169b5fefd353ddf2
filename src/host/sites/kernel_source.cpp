#include "host/sites/kernel_source.h"

#include <algorithm>

#include "base/text.h"
#include "host/kernel/kprobes.h"
#include "host/sites/inlined.h"
#include "host/sites/kernel_functions.h"
#include "host/sites/source_lines.h"

namespace sonde::sites {
namespace {

using Symbol = host::Binary::Symbol;

Outcome<NamedBinary> open_vmlinux(const Environment& env) {
  if (env.options.portable) {
    return malformed("a bundle cannot use the kernel's debug information, which is right for one build only",
                     "name a function, or run the script itself");
  }
  const std::string path = TRY(env.host.kernel_debug_file());
  const NamedBinary file{path, TRY(env.host.binary(path))};
  if (env.host.dwarf(path) == nullptr) return missing_debug_information(file, "lines", env);
  return file;
}

class Placer {
 public:
  Placer(const NamedBinary& vmlinux, const Environment& env) : vmlinux_(vmlinux), env_(env) {}

  void add(SourcePlace place, std::string name, std::string function) {
    const host::Binary& binary = *vmlinux_.binary;
    const Symbol* const symbol = binary.function_at(place.address);
    // Other sections hold what ran at boot, and has been freed.
    if (symbol == nullptr || place.address < binary.text_begin || place.address >= binary.text_end) return;
    if (!can_probe(*symbol)) {
      refused_.emplace_back(symbol->name);
      return;
    }
    place.debug_file = vmlinux_.path;
    Match& match = matches_.emplace_back(Match{.hook = artifact::Hook::kKprobe, .source = place});
    match.site = {.name = std::move(name),
                  .symbol = std::string(symbol->name),
                  .symbol_offset = place.address - symbol->address,
                  .function = std::move(function)};
  }

  Outcome<Matches> finish(std::string_view what) {
    constexpr size_t kMostNames = 4;
    const std::string names = comma_separated(refused_, kMostNames);
    if (matches_.empty()) {
      return missing(
          fmt::format("{} has no code that can be probed", what),
          refused_.empty() ? "it runs only at boot" : "the kernel forbids it, or has namesakes of " + names);
    }
    if (!refused_.empty()) {
      env_.warn(fmt::format("this misses {} of the {} copies of {}", refused_.size(),
                            refused_.size() + matches_.size(), what),
                "the kernel forbids probes in these, or has namesakes of them: " + names,
                "copies-missed"_tag);
    }
    return std::move(matches_);
  }

 private:
  // A site is attached to every function of its name, and the offset is right for only one.
  bool can_probe(const Symbol& symbol) {
    const std::string name(symbol.name);
    return std::ranges::equal_range(vmlinux_.binary->symbols, symbol.name, {}, &Symbol::name).size() == 1 &&
           !is_unsafe_in_wildcard(name) && !std::ranges::binary_search(forbidden_, name) &&
           env_.host.is_traceable(name, "").value_or(false) && namesakes_of("", name, env_.host).empty();
  }

  const NamedBinary& vmlinux_;
  const Environment& env_;
  std::vector<std::string> forbidden_ = host::read_kprobe_blacklist();
  std::vector<std::string> refused_;
  Matches matches_;
};

}  // namespace

Outcome<Matches> match_kernel_line(std::span<const std::string> parts, const Environment& env) {
  const SourceLine line = TRY(parse_source_line(parts));
  const NamedBinary vmlinux = TRY(open_vmlinux(env));
  Placer placer(vmlinux, env);
  for (const SourcePlace& place : TRY(places_of_line(*env.host.code_index(vmlinux.path), line)))
    placer.add(place, "kprobe" + line.name(), "");
  return placer.finish(line.name().substr(1));
}

Outcome<Matches> match_every_kernel_entry(const std::string& pattern, const Environment& env) {
  const NamedBinary vmlinux = TRY(open_vmlinux(env));
  Placer placer(vmlinux, env);
  const std::vector<host::Copy> copies = TRY(entries_of(vmlinux, pattern, env));
  for (const host::Copy& copy : copies)
    placer.add({.address = copy.address, .scope = copy.entry.addr, .is_in_copy = copy.is_inlined},
               "kprobe:inline:" + copy.name, copy.name);
  warn_of_loops(vmlinux, copies, env);
  return placer.finish(pattern);
}

Outcome<SourcePlace> kernel_source_place(const artifact::Site& site, const Environment& env) {
  const NamedBinary vmlinux = TRY(open_vmlinux(env));
  const auto named = std::ranges::equal_range(vmlinux.binary->symbols, site.symbol, {}, &Symbol::name);
  const uint64_t address = named.size() == 1 ? named.front().address + site.symbol_offset : 0;
  const std::optional<Dwarf_Die> function = env.host.code_index(vmlinux.path)->function_at(address);
  if (!function || !namesakes_of("", site.symbol, env.host).empty())
    return missing(fmt::format("'{}' is not one function of vmlinux", site.symbol));
  return SourcePlace{.debug_file = vmlinux.path, .address = address, .scope = function->addr};
}

}  // namespace sonde::sites
