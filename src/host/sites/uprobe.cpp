// uprobe and uretprobe.

#include "base/text.h"
#include "host/binary/demangle.h"
#include "host/sites/inlined.h"
#include "host/sites/matcher.h"
#include "host/sites/moves/moves.h"
#include "host/sites/returns/returns.h"
#include "host/sites/source_lines.h"
#include "host/sites/user_functions.h"
#include "host/sites/user_source.h"

namespace sonde::sites {
namespace {

using artifact::Hook;
using Symbol = host::Binary::Symbol;

// The names of these matches are what follows the binary; finish_uprobes() completes them.
Outcome<Matches> match_user_address(const NamedBinary& file, const std::string& text,
                                    const Environment& env) {
  const uint64_t address = TRY(parse_count(text, "address"));
  const Match match = TRY(address_match(file, address, env));
  if (match.site.symbol.empty() && !env.options.unsafe) {
    return needs_unsafe(fmt::format(
        "no symbol covers {:#x}, so it cannot be checked that an instruction starts there", address));
  }
  TRY(check_instruction_start(file, address - match.site.symbol_offset, match.site.symbol_offset, env));
  return Matches{match};
}

Outcome<Matches> match_user_functions(const NamedBinary& file, const FunctionQuery& query, uint64_t offset,
                                      const Environment& env) {
  Matches matches;
  for (const auto& [symbol, address] : TRY(find_user_functions(file, query, env))) {
    if (symbol->kind == Symbol::Kind::kFunction && symbol->size != 0 && offset >= symbol->size) {
      return malformed(fmt::format("the offset {} is beyond the end of {}", offset, symbol->name),
                       fmt::format("the function has {} bytes", symbol->size));
    }
    Outcome<Match> match = code_match(file, address + offset);
    if (!match && has_wildcard(query.pattern)) continue;
    if (!match) return std::unexpected(match.error());
    TRY(check_instruction_start(file, address, offset, env));
    if (offset == 0 && !has_wildcard(query.pattern)) warn_of_missed_copies(file, *symbol, env);
    match->site.name = fmt::format("{}{}{}", query.is_cpp ? "cpp:" : "", symbol->name,
                                   offset == 0 ? "" : fmt::format("+{}", offset));
    match->site.symbol = function_name(symbol->name, env);
    match->site.symbol_offset = offset;
    if (query.is_cpp && match->site.symbol != symbol->name) {
      match->listed_as = fmt::format("cpp:\"{}\"", match->site.symbol);
    } else if (offset == 0) {
      match->listed_as = (query.is_cpp ? "cpp:" : "") + quoted_if_need_be(symbol->name);
    }
    matches.push_back(*std::move(match));
  }
  return matches;
}

// With --unsafe, any file may be taken to hold code.
std::optional<Match> raw_file_match(std::span<const std::string> parts, const Environment& env) {
  if (!env.options.unsafe || parts.size() != 2 || !starts_with_digit(parts[1])) return std::nullopt;
  const std::vector<std::string> paths = env.host.find_binaries(parts[0], env.options.viewer());
  const Outcome<uint64_t> offset = parse_count(parts[1], "offset");
  if (paths.size() != 1 || !offset) return std::nullopt;
  const Result<const host::Binary*> binary = env.host.binary(paths[0]);
  if (binary || binary.error().code != ENOEXEC) return std::nullopt;
  return Match{.site = {.name = std::to_string(*offset),
                        .target = paths[0],
                        .address = *offset,
                        .file_offset = *offset,
                        .file = version_of(paths[0]).value_or(FileVersion{})},
               .binary = paths[0]};
}

// "binary@file:line[:column]"
Outcome<Matches> match_line_form(std::span<const std::string> parts, bool is_return, const Environment& env) {
  const size_t at = parts[0].rfind('@');
  const SourceLine line = TRY(parse_source_line(parts));
  const std::vector<NamedBinary> files = TRY(open_binaries(parts[0].substr(0, at), env));
  if (files.size() > 1) return malformed("a source line needs one binary, not a wildcard");
  return match_source_line(files[0], line, is_return, env);
}

// For a function that has no symbol. Nothing if it has no copies either.
std::optional<Outcome<Matches>> match_copies_instead(const NamedBinary& file, const std::string& name,
                                                     bool is_return, const Environment& env) {
  if (!env.may_bridge() || env.host.local_dwarf(file.path) == nullptr) return std::nullopt;
  const Outcome<std::vector<host::Copy>> copies = entries_of(file, name, env);
  if (!copies) return std::nullopt;
  if ((env.reads_by_convention && !env.is_listing) || (is_return && !env.is_for_span)) {
    return missing(fmt::format("{} has only inlined copies or clones of '{}'", file.path, name),
                   "those have no argN, retval or return probe: use args.NAME, or time them with a span");
  }
  Outcome<Matches> matches = match_every_entry(file, name, *copies, is_return, env);
  if (!matches) return matches;
  // The script may compare `probe` with the name that it wrote.
  for (Match& match : *matches) match.site.name = name;
  return matches;
}

// "binary:[cpp:|inline:]function[+offset]" or "binary:address"
Outcome<Matches> match_function_form(std::span<const std::string> parts, bool is_return,
                                     const Environment& env) {
  const bool is_cpp = parts.size() > 2 && parts[1] == "cpp";
  const bool is_inline = parts.size() > 2 && parts[1] == "inline";
  const std::string text = join_parts(parts.subspan(is_cpp || is_inline ? 2 : 1));
  const FunctionOffset function = TRY(parse_function_offset(text));
  if (parts[0].empty() || function.name.empty()) return malformed("a uprobe needs a binary and a function");
  if (parts.size() > 2 && !is_cpp && !is_inline && !function.name.contains("::")) {
    return malformed(fmt::format("unknown language '{}'", parts[1]),
                     "the only one is cpp, as in uprobe:./app:cpp:\"shape::area\"");
  }
  if (parts[0] == "*" && env.options.viewer() == 0) {
    return malformed("'*' stands for the binaries of one process", "pass -p PID, or name a binary");
  }
  const std::vector<NamedBinary> files = TRY(open_binaries(parts[0], env));
  if (starts_with_digit(parts[1])) {
    if (files.size() > 1) return malformed("an address needs one binary, not a wildcard");
    return match_user_address(files[0], parts[1], env);
  }
  if (is_inline) {
    if (files.size() > 1 || function.name != text)
      return malformed("inline: takes one binary, and no offset");
    const std::vector<host::Copy> copies = TRY(entries_of(files[0], text, env));
    return match_every_entry(files[0], text, copies, is_return, env);
  }
  const FunctionQuery query{.pattern = function.name, .is_cpp = is_cpp, .is_return = is_return};
  Matches matches;
  for (const NamedBinary& file : files) {
    for (Match& match : TRY(match_user_functions(file, query, function.offset, env))) {
      match.site.may_move = function.name == text && allows_moves(*file.binary);
      if (function.name == text && !is_return && !env.is_listing) skip_stack_check(file, match);
      matches.push_back(std::move(match));
    }
  }
  if (!matches.empty()) return matches;
  if (files.size() == 1 && env.host.fetch_symbols(files[0].path))
    return match_function_form(parts, is_return, env);
  if (files.size() == 1 && function.name == text && !has_wildcard(text)) {
    if (std::optional<Outcome<Matches>> copies = match_copies_instead(files[0], text, is_return, env))
      return *std::move(copies);
  }
  if (files.size() == 1 && env.explains_absence()) return missing_user_function(files[0], query);
  return missing(fmt::format("none of the {} binaries that match '{}' has a function '{}'", files.size(),
                             parts[0], function.name));
}

// A bundle's sites are checked on the machine that runs it.
Outcome<> drop_corrupting_probes(Matches& matches, bool is_wildcard, const Environment& env) {
  if (env.assumes_present() || (env.options.unsafe && !is_wildcard)) return {};
  std::vector<std::string> names;
  std::erase_if(matches, [&](const Match& match) {
    const host::Binary* const binary = env.host.binary(match.binary).value_or(nullptr);
    const auto is_corrupted = [&](const Match& half) {
      return is_corrupted_by_probe(*binary, half.site.address, env.host);
    };
    if (binary == nullptr || (!is_corrupted(match) && (!match.entry || !is_corrupted(*match.entry))))
      return false;
    // The implementations of an IFUNC share its name.
    if (std::ranges::count(names, match.site.symbol) == 0) names.push_back(match.site.symbol);
    return true;
  });
  if (names.empty()) return {};
  constexpr size_t kMostNames = 4;
  const std::string message =
      fmt::format("a vector instruction that this kernel would run wrongly under a probe: {}",
                  comma_separated(names, kMostNames));
  const std::string help = "a uprobe can go on the next instruction instead, as FUNCTION+OFFSET";
  if (!is_wildcard || matches.empty()) return needs_unsafe("the probe is on " + message, help);
  env.warn("skipped the functions that begin with " + message, help);
  return {};
}

Outcome<Matches> finish_uprobes(Matches matches, Hook hook, bool is_wildcard, const Environment& env) {
  for (Match& match : matches) {
    const bool ends_copy = match.entry != nullptr;
    if (hook == Hook::kUretprobe && !ends_copy &&
        (match.site.symbol_offset != 0 || (match.source && match.source->is_in_copy)))
      return malformed("a return probe must be at the start of a function",
                       "leave out the offset or the line");
    const std::string_view family = hook == Hook::kUprobe ? "uprobe" : "uretprobe";
    const std::string_view colon = match.site.name.starts_with('@') ? "" : ":";
    if (!ends_copy) match.hook = hook;
    match.listed_as = fmt::format("{}:{}{}{}", family, quoted_if_need_be(match.binary), colon,
                                  match.listed_as.empty() ? match.site.name : match.listed_as);
    match.site.name = fmt::format("{}:{}{}{}", family, match.binary, colon, match.site.name);
  }
  if (env.is_listing) return matches;
  TRY(drop_corrupting_probes(matches, is_wildcard, env));
  if (hook == Hook::kUprobe) return matches;
  Matches called;
  Matches copies;
  for (Match& match : matches) (match.entry ? copies : called).push_back(std::move(match));
  Matches all = TRY(plan_return_probes(std::move(called), is_wildcard, env));
  all.insert(all.end(), copies.begin(), copies.end());
  return all;
}

template <Hook kHook>
Outcome<Matches> match_uprobe(std::span<const std::string> parts, const Environment& env) {
  TRY(env.require(host::Feature::kUprobes));
  if (std::optional<Match> match = raw_file_match(parts, env))
    return finish_uprobes({*match}, kHook, false, env);
  const bool is_line = parts[0].contains('@') && starts_with_digit(parts[1]) &&
                       env.host.find_binaries(parts[0], env.options.viewer()).empty();
  Matches matches = TRY(is_line ? match_line_form(parts, kHook == Hook::kUretprobe, env)
                                : match_here_or_in_libc(parts, env, [&](std::span<const std::string> these) {
                                    return match_function_form(these, kHook == Hook::kUretprobe, env);
                                  }));
  return finish_uprobes(std::move(matches), kHook, has_wildcard(join_parts(parts)), env);
}

// An unquoted C++ name has colons of its own.
constexpr size_t kMostUprobeParts = 64;

}  // namespace

const Family kUprobe{
    .name = "uprobe",
    .aliases = "u",
    .summary =
        "At the entry of a function of a program or library, or inside it, with `arg0` to `arg5`, and `args` "
        "if it has debug information.",
    .usage =
        "uprobe:BINARY:FUNCTION, such as uprobe:libc:malloc, uprobe:BINARY:inline:FUNCTION or "
        "uprobe:BINARY@FILE:LINE",
    .min_parts = 2,
    .max_parts = kMostUprobeParts,
    .match = match_uprobe<Hook::kUprobe>};

const Family kUretprobe{.name = "uretprobe",
                        .aliases = "ur",
                        .summary = "At the return of a function of a program or library, with `retval`.",
                        .usage = "uretprobe:BINARY:FUNCTION, such as uretprobe:libc:malloc",
                        .min_parts = 2,
                        .max_parts = kMostUprobeParts,
                        .match = match_uprobe<Hook::kUretprobe>};

}  // namespace sonde::sites
