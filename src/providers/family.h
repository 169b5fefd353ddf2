#pragma once

#include <string>
#include <vector>

#include "host/sites/matcher.h"
#include "providers/provider.h"

namespace sonde::providers {

using sites::Match;
using sites::Matches;
using sites::missing;
using sites::Outcome;
using sites::Problem;

struct Environment : sites::Environment {
  types::Catalog& catalog;

  [[nodiscard]] types::Type integer(uint32_t bytes, bool is_signed) const {
    return catalog.table().integer(bytes, is_signed);
  }
};

// What a probe's body can read at the sites of a family. Either function may be null.
struct Provider {
  // Fills in what the hook and the family's name leave open.
  Outcome<> (*describe)(const Match& match, const Needs& needs, const Environment& env,
                        Context& context) = nullptr;
  // What -lv shows under a probe.
  std::vector<std::string> (*details)(const Match& match, const Environment& env) = nullptr;
  // What it shows after that, under a probe that was asked for by name.
  std::vector<std::string> (*lines)(const Match& match, const Environment& env) = nullptr;
};

extern const Provider kTracepoint, kRawTracepoint, kKprobe, kFentry, kUprobe, kUsdt, kIterator;
extern const Provider kSyscallSpan, kOffCpuSpan;

const Provider& provider_of(const Match& match);

inline bool needs_args(const Needs& needs) {
  return needs.all_fields || needs.record || !needs.fields.empty();
}
inline bool needs_locals(const Needs& needs) { return needs.all_locals || !needs.locals.empty(); }
// Whether the body depends on how the function is called.
inline bool needs_call(const Needs& needs) {
  return needs_args(needs) || needs_locals(needs) || needs.numbered || needs.retval || needs.registers;
}
inline bool needs_field(const Needs& needs, const std::string& name) {
  return needs.all_fields || needs.record || needs.fields.contains(name);
}

}  // namespace sonde::providers
