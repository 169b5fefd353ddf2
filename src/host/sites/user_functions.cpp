#include "host/sites/user_functions.h"

#include <algorithm>
#include <unordered_map>

#include "arch/arch.h"
#include "arch/instructions.h"
#include "base/suggest.h"
#include "base/text.h"
#include "host/binary/demangle.h"
#include "host/binary/elf_symbols.h"

namespace sonde::sites {
namespace {

using Symbol = host::Binary::Symbol;
using Symbols = std::vector<const Symbol*>;

// These are jumped to, so a uretprobe would overwrite data where it expects the return address.
bool lacks_return_address(std::string_view name) {
  return name == "_start" || name == "_dl_start_user" || name == "__restore_rt" || name.contains(".cold") ||
         name.starts_with("_dl_runtime_");
}

Symbols symbols_matching(const host::Binary& binary, const std::string& pattern, bool as_demangled) {
  std::span<const Symbol> candidates = binary.symbols;
  if (!as_demangled && !has_wildcard(pattern)) {
    candidates = std::ranges::equal_range(candidates, pattern, {}, &Symbol::name);
  }
  Symbols found;
  for (const Symbol& symbol : candidates) {
    if (symbol.kind == Symbol::Kind::kData) continue;
    const bool may_demangle = as_demangled && !symbol.name.contains(".cold");
    if (!wildcard_match(pattern, symbol.name) &&
        !(may_demangle && host::matches_demangled(pattern, symbol.name)))
      continue;
    // An old version often calls the current one, which would then be counted twice.
    if (symbol.is_old_version && !binary.find(symbol.name)->is_old_version) continue;
    // A constructor or destructor has two symbols at one address.
    if (as_demangled && std::ranges::count(found, symbol.address, &Symbol::address) != 0) continue;
    found.push_back(&symbol);
  }
  // A star may be part of the name, as in "f(char*)".
  const auto is_exact = [&](const Symbol* each) {
    return each->name == pattern || (as_demangled && host::demangle(each->name) == pattern);
  };
  if (has_wildcard(pattern) && pattern.contains('(') && std::ranges::any_of(found, is_exact))
    std::erase_if(found, std::not_fn(is_exact));
  return found;
}

// The functions whose addresses the resolver of an IFUNC takes: those that it chooses among.
std::vector<uint64_t> ifunc_candidates(const host::Binary& binary, const Symbol& resolver) {
  std::vector<uint64_t> candidates;
  for (const auto& [address, is_absolute] : arch::addresses_taken(
           binary.bytes(resolver.address, resolver.size), resolver.address, binary.is_32_bit)) {
    if (is_absolute) {
      // Any number may look like an address, so a symbol must vouch for it.
      const Symbol* function = binary.function_at(address);
      if (binary.is_relocated || function == nullptr || function->address != address) continue;
    }
    const bool is_code = address >= binary.text_begin && address < binary.text_end;
    if (is_code && address - resolver.address >= resolver.size &&
        std::ranges::count(candidates, address) == 0)
      candidates.push_back(address);
  }
  return candidates;
}

}  // namespace

// A call would fire the probe once for each alias of its function.
void keep_one_name_each(std::vector<UserFunction>& functions) {
  std::unordered_map<uint64_t, const Symbol*> names;
  for (const auto& [symbol, address] : functions) {
    const Symbol*& best = names.try_emplace(address, symbol).first->second;
    if (host::is_preferred_alias(*symbol, *best)) best = symbol;
  }
  std::erase_if(functions, [&](const UserFunction& each) { return names.at(each.address) != each.symbol; });
}

// An IFUNC's symbol is its resolver, which runs only while a program is linked.
std::vector<uint64_t> implementations(const NamedBinary& file, const Symbol& symbol, const Environment& env) {
  if (symbol.kind != Symbol::Kind::kIndirectFunction || env.is_listing) return {symbol.address};
  if (const std::optional<uint64_t> chosen = env.host.resolve_ifunc(file.path, symbol.name)) return {*chosen};
  return ifunc_candidates(*file.binary, symbol);
}

Outcome<std::vector<UserFunction>> find_user_functions(const NamedBinary& file, const FunctionQuery& query,
                                                       const Environment& env) {
  const bool is_wildcard = has_wildcard(query.pattern);
  Symbols symbols = symbols_matching(*file.binary, query.pattern, query.is_cpp);
  if (symbols.empty() && !query.is_cpp) symbols = symbols_matching(*file.binary, query.pattern, true);
  std::vector<UserFunction> functions;
  for (const Symbol* symbol : symbols) {
    if (query.is_return && lacks_return_address(symbol->name)) {
      if (is_wildcard) continue;
      if (!env.options.unsafe) {
        return needs_unsafe(
            fmt::format("{} is not called, so a return probe on it would crash the program", symbol->name));
      }
    }
    const std::vector<uint64_t> addresses = implementations(file, *symbol, env);
    if (addresses.empty() && !is_wildcard) {
      return missing(
          fmt::format("the loader picks the code of {} (an IFUNC), and its choices cannot be found",
                      symbol->name),
          fmt::format("probe the implementations by name: sonde -l 'uprobe:{}:*{}*'", file.path,
                      symbol->name));
    }
    for (const uint64_t address : addresses) functions.push_back({symbol, address});
  }
  if (!env.is_listing) keep_one_name_each(functions);
  return functions;
}

std::unexpected<Problem> missing_user_function(const NamedBinary& file, const FunctionQuery& query) {
  const std::string message = fmt::format("{} has no function {}'{}'", file.path,
                                          has_wildcard(query.pattern) ? "that matches " : "", query.pattern);
  if (file.binary->find(query.pattern) != nullptr) return missing(message, "that symbol is data, not code");
  std::vector<std::string> names;
  for (const Symbol& symbol : file.binary->symbols) {
    if (symbol.kind == Symbol::Kind::kData) continue;
    std::string name = host::demangle(symbol.name, host::Parameters::kLeftOut);
    if (name.ends_with("::" + query.pattern))
      return missing(message, fmt::format("did you mean 'cpp:\"{}\"'?", name));
    if (symbol.name.starts_with(query.pattern + ".")) {
      return missing(message,
                     fmt::format("the compiler made it '{}', whose arguments may differ", symbol.name));
    }
    names.push_back(std::move(name));
  }
  std::string help = did_you_mean(query.pattern, names);
  if (help.empty() && file.path.contains("libpthread"))
    help = "since glibc 2.34 the thread functions are in libc";
  if (help.empty()) {
    help = fmt::format(
        "it may be inlined, stripped or in a library; sonde -l 'uprobe:{}:*' lists the functions", file.path);
  }
  return missing(message, help);
}

bool is_corrupted_by_probe(const host::Binary& binary, uint64_t address, host::Host& host) {
  return arch::looks_like_jump_to_kernel(binary.bytes(address, arch::kLongestInstruction),
                                         binary.is_32_bit) &&
         !host.has(host::Feature::kProbesOnVectorInstructions);
}

Outcome<> check_instruction_start(const NamedBinary& file, uint64_t function, uint64_t offset,
                                  const Environment& env) {
  if (offset == 0 || env.options.unsafe) return {};
  uint64_t start = 0;
  for (const std::string_view instruction : arch::decode_instructions(
           file.binary->bytes(function, offset + arch::kLongestInstruction), file.binary->is_32_bit)) {
    const uint64_t next = start + instruction.size();
    if (next == offset) return {};
    if (next > offset) {
      return needs_unsafe(fmt::format("the offset {} is in the middle of an instruction", offset),
                          fmt::format("the nearest instructions start at offsets {} and {}", start, next));
    }
    start = next;
  }
  return needs_unsafe(fmt::format("cannot check that an instruction starts at the offset {}", offset),
                      "the check needs libcapstone and code that it can decode; pass --unsafe to do without");
}

}  // namespace sonde::sites
