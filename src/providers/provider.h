#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "artifact/config.h"
#include "artifact/probe.h"
#include "base/diagnostics.h"
#include "base/options.h"
#include "host/sites/matcher.h"
#include "providers/formula.h"
#include "types/catalog.h"

namespace sonde::providers {

// Where a probe finds one value, in terms of its context: struct pt_regs, a tracepoint's record or an
// array of raw arguments.
struct Place {
  enum class Kind : uint8_t {
    kContext,    // at `offset` in the context
    kImmediate,  // `displacement` itself
    // In memory of `space`, at the context's u64 at `offset`, plus `displacement`, plus `scale` times
    // the context's u64 at `index_offset`.
    kMemory,
    kDataLoc,  // a tracepoint's dynamic array, described by the u32 at `offset`
    kRelLoc,
    kSyscallNumber,  // of a Hook::kSyscallEnter or kSyscallExit program
    kPieces,         // in `pieces`, whose memory is that of `space`
    kUnavailable,    // `Argument::why_unavailable` says why
  };

  Kind kind = Kind::kContext;
  uint32_t offset = 0;
  // Bytes to read and how to extend them, before a scalar is converted to the argument's type.
  uint32_t size = 8;
  bool is_signed = false;
  int64_t displacement = 0;
  uint32_t index_offset = 0;
  uint32_t scale = 0;
  types::Space space = types::Space::kKernel;
  Pieces pieces;
  Formula frame;  // if they use registers of the entry: the stack pointer before the call

  bool operator==(const Place&) const = default;
};

struct Argument {
  std::string name;
  // kDataLoc and kRelLoc have an array without a bound (is_text for char). Pointers of syscalls and
  // of user programs are in Space::kUser.
  types::Type type = nullptr;
  Place place;
  std::string why_unavailable;
  // Only at a span's entry: how many levels of what it points to are const, so 2 for `const char *const *`.
  uint8_t const_levels = 0;
  std::vector<Argument> parts;  // of a tuple, in place of `place`
  // For a span's first marker, whose copies share a program: the place at each site, unless all have `place`.
  std::vector<Place> place_at_site;
  bool is_left_out = false;  // of `args` or `locals` as a whole, so that only its name finds it

  bool operator==(const Argument&) const = default;
};

// All that a probe's body can tell about where it runs.
struct Context {
  artifact::Hook hook = artifact::Hook::kBegin;
  std::string family;                           // what `probetype` gives
  types::Space space = types::Space::kUnknown;  // of addresses that are plain integers here
  bool has_registers = false;                   // the context begins with struct pt_regs
  bool has_function = false;                    // `func` is Site::symbol
  std::optional<std::vector<Argument>> args;    // nothing where there is no `args`
  std::string why_no_args;                      // help for a script that uses it all the same
  std::vector<Argument> numbered;               // argN
  std::optional<Argument> retval;
  // In a span, the result as it is declared. There `retval` is the same, if that is an integer or of Go, and
  // otherwise still the plain number that scripts compute with.
  std::optional<Argument> declared_result;
  bool returns_nothing = false;  // by its declaration, or nothing that a probe can find
  std::optional<std::vector<Argument>> locals;
  std::string why_no_locals;
  std::optional<Argument> goroutine_id;
  std::optional<artifact::Site> function_entry;  // if a place has a `frame`
  types::Type context_type = nullptr;            // what `ctx` points to, where it has a type
  uint32_t record_size = 0;                      // of a tracepoint, without its dynamic arrays
  types::Scope scope;
  bool uses_waypoints = false;  // see artifact::Program
  bool is_go = false;
  bool has_debug_info = false;  // `args` and `locals` come from it
  bool is_in_copy = false;      // of an inlined function, which has no frame of its own
  bool reads_call = false;      // see artifact::Program
};

using sites::SpanKind;

// Is in the name of every syscall and kernel function that returns into another program's memory.
inline constexpr std::string_view kExec = "execve";

// Sites that can share one program, because they agree on everything that the body uses.
struct Group {
  Context context;
  std::vector<artifact::Site> sites;
  // For a span, `context` and `sites` are those of the return, and these are those of the entry:
  // entry_sites[i] pairs with sites[i]. For span:offcpu both hooks are kBtfTracepoint on sched_switch.
  // Of markers, any entry pairs with any site.
  // A uretprobe that uses waypoints has an entry too, though it is no span.
  SpanKind span_kind = SpanKind::kNone;
  Context entry_context;
  std::vector<artifact::Site> entry_sites;
};

// What the body may use. A provider reads no format file, BTF or DWARF for what is not asked.
struct Needs {
  std::set<std::string> fields;  // args.NAME: Context::args holds at least these, where they exist
  bool all_fields = false;       // args as a whole
  bool record = false;           // format(args) or symbolic(): the tracepoint's own record and format
  bool numbered = false;         // argN
  bool retval = false;
  bool shown_result = false;     // in a call tree, for which each site says how its result reads
  std::set<std::string> locals;  // locals.NAME
  bool all_locals = false;
  bool goroutine = false;
  bool registers = false;  // by their names, or the stack that they point to
};

struct Request {
  std::string text;
  SourceRange range;
  Needs needs;
  bool may_be_absent = false;  // the script runs without it
};

// The groups of each request, in order. What matches nothing is diagnosed as missing_probes says, and
// has no groups. Binding a script's attach points together lets it choose one way to hook syscalls.
std::vector<std::vector<Group>> bind(const std::vector<Request>& requests, const Options& options,
                                     const artifact::Config& config, host::Host& host,
                                     types::Catalog& catalog, Diagnostics& diagnostics);

}  // namespace sonde::providers
