#include "host/sites/user_source.h"

#include <algorithm>

#include "host/sites/attach_point.h"
#include "host/sites/inlined.h"
#include "host/sites/moves/moves.h"
#include "host/sites/user_functions.h"

namespace sonde::sites {
namespace {

// A breakpoint inside an instruction would corrupt the program, and debug information may be damaged.
Outcome<Match> match_at(const NamedBinary& file, const SourcePlace& place, const Environment& env) {
  Match match = TRY(address_match(file, place.address, env));
  TRY(check_instruction_start(file, place.address - match.site.symbol_offset, match.site.symbol_offset, env));
  if (place.scope != nullptr) match.source = place;
  return match;
}

Outcome<Match> match_copy(const NamedBinary& file, const host::Copy& copy, uint64_t address,
                          const Environment& env) {
  Match match =
      TRY(match_at(file, {.address = address, .scope = copy.entry.addr, .is_in_copy = copy.is_inlined}, env));
  match.site.name = "inline:" + copy.name;
  match.listed_as = "inline:" + quoted_if_need_be(copy.name);
  match.site.function = copy.name;
  match.site.may_move = !copy.is_inlined && allows_moves(*file.binary);
  return match;
}

}  // namespace

Outcome<Matches> match_source_line(const NamedBinary& file, const SourceLine& line, bool is_return,
                                   const Environment& env) {
  host::CodeIndex* const index = env.host.code_index(file.path);
  const auto go =
      index == nullptr && file.binary->file ? host::GoTable::of(*file.binary->file) : std::nullopt;
  if (index == nullptr && !go) return missing_debug_information(file, "lines", env);
  Matches matches;
  for (const SourcePlace& place : TRY(go ? places_of_line(*go, line) : places_of_line(*index, line))) {
    // The lines of code that the linker dropped are still listed, and so are all the copies that it merged.
    const bool is_repeat =
        !matches.empty() && matches.back().site.address == place.address && !place.is_in_copy;
    if (is_repeat || !code_match(file, place.address)) continue;
    Match& match = matches.emplace_back(TRY(match_at(file, place, env)));
    match.site.name = line.name();
    if (!is_return) skip_stack_check(file, match);
  }
  if (matches.empty())
    return missing(fmt::format("the code of {}:{} is not in {}", line.file, line.line, file.path));
  return matches;
}

Outcome<Matches> match_every_entry(const NamedBinary& file, const std::string& pattern,
                                   const std::vector<host::Copy>& copies, bool is_return,
                                   const Environment& env) {
  Matches matches;
  size_t untimed = 0;
  if (!is_return) warn_of_loops(file, copies, env);
  for (const host::Copy& copy : copies) {
    Match match = TRY(match_copy(file, copy, copy.address, env));
    if (!is_return || !copy.is_inlined) {
      if (!is_return) skip_stack_check(file, match);
      matches.push_back(std::move(match));
    } else if (!env.is_for_span) {
      return malformed(fmt::format("{} has been inlined, and so does not always return", copy.name),
                       "span:uprobe:BINARY:inline:FUNCTION times its copies");
    } else if (const std::optional<uint64_t> end = end_of_copy(file, copy)) {
      matches.emplace_back(TRY(match_copy(file, copy, *end, env))).entry =
          std::make_shared<Match>(std::move(match));
    } else {
      ++untimed;
    }
  }
  const std::string help = "a uprobe can count them, or probes on two lines can time them";
  if (matches.empty()) return missing(fmt::format("no inlined copy of {} has one known end", pattern), help);
  if (untimed != 0) {
    env.warn(fmt::format("{} of the {} copies of {} have no one known end, and are not timed", untimed,
                         untimed + matches.size(), pattern),
             help, "copies-missed"_tag);
  }
  return matches;
}

}  // namespace sonde::sites
