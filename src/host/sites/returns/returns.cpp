#include "host/sites/returns/returns.h"

#include <algorithm>
#include <map>
#include <memory>
#include <set>
#include <tuple>

#include "base/text.h"
#include "host/sites/returns/kernel_probe.h"

namespace sonde::sites {
namespace {

using artifact::Waypoint;
using Kind = Waypoint::Kind;

struct Module {
  Module(const NamedBinary& file, bool is_kernel_sound, const Environment& env)
      : code(file, env), safety(code, is_kernel_sound) {}

  Code code;
  KernelProbeSafety safety;
};

// The binaries that one attach point leads into, each analysed once.
class Modules {
 public:
  explicit Modules(const Environment& env)
      : env_(env), is_kernel_sound_(env.require(host::Feature::kReturnProbesUnderSeccomp).has_value()) {}

  // Null for a file that is not ELF.
  Module* open(const std::string& path) {
    const host::Binary* const binary = env_.host.binary(path).value_or(nullptr);
    if (binary == nullptr) return nullptr;
    return &modules_.try_emplace(path, NamedBinary{path, binary}, is_kernel_sound_, env_).first->second;
  }

  // The library in which the dynamic linker would find a function that `user` imports, or null.
  Module* provider_of(std::string_view function, const Code& user) {
    for (const std::string_view library : user.linkage().libraries) {
      Module* const module = open(find_library(library, user));
      if (module != nullptr && !module->code.addresses_of(function).empty()) return module;
    }
    return nullptr;
  }

 private:
  std::string find_library(std::string_view name, const Code& user) {
    std::vector<std::string> candidates = host::paths_to_try(user.linkage(), user.file().path, name);
    // A running process knows best which files it has.
    candidates.emplace(env_.options.viewer() != 0 ? candidates.begin() : candidates.end(), name);
    for (const std::string& candidate : candidates) {
      const std::vector<std::string> paths = env_.host.find_binaries(candidate, env_.options.viewer());
      if (!paths.empty()) return paths.front();
    }
    return {};
  }

  const Environment& env_;
  bool is_kernel_sound_;
  std::map<std::string, Module> modules_;
};

// The waypoints of one function: those in its own code, and in all that it jumps to.
class Route {
 public:
  // `probed` are the entries of the attach point's functions in the same binary.
  Route(Modules& modules, Module& home, uint64_t function, const std::set<uint64_t>& probed)
      : modules_(modules), home_(home), probed_(probed) {
    add(at_entry, Kind::kEntry, home, function);
    if (home.safety.is_safe(function) && !leads_to_probed(function)) {
      add(at_return, Kind::kKernelReturn, home, function);
      return;
    }
    own_ = &home.code.piece_at(function);
    problem = own_->problem;
    if (problem.empty()) visit(home, *own_);
    while (!pending_.empty()) {
      const auto [module, piece] = pending_.back();
      pending_.pop_back();
      follow(*module, *piece);
    }
    // Each function takes a search of the whole binary, and a wide wildcard matches most targets anyway.
    constexpr size_t kMostSearches = 16;
    if (!has_unknown_jump || probed.size() > kMostSearches) return;
    for (const uint64_t address : home.code.places_after_calls(function))
      add(at_return, Kind::kAfterCall, home, address);
  }

  std::vector<Waypoint> at_entry;
  std::vector<Waypoint> at_return;
  bool has_unknown_jump = false;
  std::string problem;

 private:
  void add(std::vector<Waypoint>& waypoints, Kind kind, const Module& module, uint64_t address,
           const arch::Jump& jump = {}) {
    const host::Binary& binary = module.code.binary();
    const std::optional<uint64_t> offset = binary.file_offset(address);
    if (!offset || !added_.emplace(&module, address, kind).second) return;
    const bool is_home = &module == &home_;
    waypoints.push_back({.kind = kind,
                         .file_offset = *offset,
                         .library = is_home ? "" : binary.path,
                         .library_build_id = is_home ? "" : binary.build_id,
                         .library_file = binary.version,
                         .jump = jump});
  }

  void visit(Module& module, const Piece& piece) {
    if (visited_.insert(&piece).second) pending_.emplace_back(&module, &piece);
  }

  void follow(Module& module, const Piece& piece) {
    const bool may_fork = &piece == own_ && (piece.enters_kernel || !piece.calls.empty());
    for (const uint64_t address : piece.returns)
      add(at_return, may_fork ? Kind::kOwnReturn : Kind::kReturn, module, address);
    for (const Transfer& jump : piece.jumps) {
      if (follow_jump(module, piece, jump)) continue;
      has_unknown_jump = true;
      if (!jump.is_fall_through)
        add(at_entry, Kind::kComputedJump, module, jump.instruction.address, jump.instruction.jump);
    }
    // A jump table may be the only way into the cold part.
    if (const auto cold =
            piece.has_computed_jump() ? module.code.cold_part_of(piece.range.begin) : std::nullopt) {
      if (const Piece& part = module.code.piece_at(*cold, true); part.problem.empty()) visit(module, part);
    }
  }

  // False if not all the returns after the jump can be found.
  bool follow_jump(Module& module, const Piece& from, const Transfer& jump) {
    const arch::Instruction& instruction = jump.instruction;
    Module* destination = &module;
    std::vector<uint64_t> addresses = jump.addresses;
    // The kernel's probe overwrites the top of the stack, which is the return address only in a tail call.
    const bool may_use_kernel = home_.safety.allows_any() &&
                                module.code.is_frameless_at(instruction.address).value_or(!jump.name.empty());
    if (addresses.empty() && !jump.name.empty()) {
      // This spares every other caller of free() or memcpy() a probe. A conditional jump has it on its stub.
      if (may_use_kernel && module.safety.is_safe_import(jump.name)) {
        const bool is_certain = instruction.jump.taken_when == arch::Jump::kAlways;
        add(at_return, Kind::kKernelReturn, module, is_certain ? instruction.address : *instruction.target);
        return true;
      }
      destination = modules_.provider_of(jump.name, module.code);
      if (destination != nullptr) addresses = destination->code.addresses_of(jump.name);
    }
    bool is_known = !addresses.empty();
    for (const uint64_t address : addresses) {
      const bool is_probed = destination == &home_ && probed_.contains(address);
      if (is_probed && !jump.is_fall_through) {
        const bool restarts = destination == &module && address == from.range.begin;
        add(at_entry, restarts ? Kind::kRestart : Kind::kTailCall, module, instruction.address,
            instruction.jump);
      }
      const bool is_function = !jump.name.empty() || is_probed;
      if ((may_use_kernel || is_probed) &&
          is_entry_for_kernel(*destination, address, is_function, jump.name)) {
        add(at_return, Kind::kKernelReturn, *destination, address);
        continue;
      }
      const Piece& piece = destination->code.piece_at(address, from.has_computed_jump() && !is_function);
      if (piece.problem.empty()) visit(*destination, piece);
      is_known &= piece.problem.empty();
    }
    return is_known;
  }

  // Then its calls have to end at the waypoints that end the other function's.
  bool leads_to_probed(uint64_t function) {
    const std::vector<const Piece*> pieces = home_.code.pieces_sharing_frame(function);
    return pieces.front()->problem.empty() && std::ranges::any_of(pieces, [&](const Piece* piece) {
             return std::ranges::any_of(piece->jumps, [&](const Transfer& jump) {
               if (jump.addresses.empty()) return jump.name.empty() && probed_.size() > 1;
               return std::ranges::any_of(jump.addresses,
                                          [&](uint64_t address) { return probed_.contains(address); });
             });
           });
  }

  bool is_entry_for_kernel(Module& module, uint64_t address, bool is_function, std::string_view name) {
    const std::optional<host::CallFrames::Range> range = module.code.range_at(address);
    const host::Binary& binary = module.code.binary();
    const bool takes_probe =
        arch::takes_any_probe(binary.bytes(address, arch::kLongestInstruction), binary.is_32_bit);
    const bool is_entry = is_function || (range && range->begin == address &&
                                          module.code.is_frameless_at(address).value_or(false));
    return is_entry && takes_probe && module.safety.is_safe(address, name) &&
           (&module != &home_ || !leads_to_probed(address));
  }

  Modules& modules_;
  Module& home_;
  const std::set<uint64_t>& probed_;
  const Piece* own_ = nullptr;
  std::set<const Piece*> visited_;
  std::vector<std::pair<Module*, const Piece*>> pending_;
  std::set<std::tuple<const Module*, uint64_t, Kind>> added_;
};

void give_waypoints(Match& match, Route& route, uint8_t spare_runs) {
  match.uses_waypoints = true;
  match.entry = std::make_shared<Match>(match);
  match.entry->family = &kUprobe;
  match.entry->hook = artifact::Hook::kUprobe;
  match.entry->site.waypoints = std::move(route.at_entry);
  match.site.waypoints = std::move(route.at_return);
  for (Waypoint& waypoint : match.site.waypoints) waypoint.spare_runs = spare_runs;
}

// How many calls may be in a frame when a computed jump leaves it: those of every function that leads to the
// jump, and one for an earlier such jump. Each costs an attachment at every return, so there is a limit.
uint8_t calls_before_computed_jump(const std::map<Match*, Route>& routes) {
  constexpr uint32_t kMost = 4;
  std::map<uint64_t, uint32_t> callers;
  uint32_t most = 0;
  for (const auto& [match, route] : routes) {
    for (const Waypoint& waypoint : route.at_entry) {
      if (waypoint.kind == Kind::kComputedJump) most = std::max(most, ++callers[waypoint.file_offset] + 1);
    }
  }
  return std::min(most, kMost);
}

// Gives the reason for each match that can be done neither way.
std::map<const Match*, std::string> plan_binary(Modules& modules, Module& module,
                                                std::span<Match* const> matches, bool is_wildcard,
                                                const Environment& env) {
  std::set<uint64_t> probed;
  for (const Match* const match : matches) probed.insert(match->site.address);
  const auto is_safe = [&](const Match* match) {
    return module.safety.is_safe(match->site.address, match->site.symbol);
  };
  std::map<const Match*, std::string> refusals;
  std::map<Match*, Route> routes;
  for (Match* const match : matches) {
    if (is_safe(match)) continue;
    Route route(modules, module, match->site.address, probed);
    if (route.at_return.empty() && route.has_unknown_jump && !is_wildcard)
      route.problem =
          "it always ends in a jump to code that is known only as it runs, and so are its callers";
    if (!route.problem.empty()) {
      refusals.emplace(match, route.problem);
      continue;
    }
    routes.emplace(match, std::move(route));
  }
  const uint8_t spare_runs = probed.size() > 1 ? calls_before_computed_jump(routes) : 0;
  // A computed jump may lead to any of the other functions, and only one with waypoints can end both calls.
  if (spare_runs != 0 || env.return_probes == ReturnProbes::kAtWaypoints) {
    for (Match* const match : matches) {
      if (is_safe(match)) routes.try_emplace(match, modules, module, match->site.address, probed);
    }
  }
  for (auto& [match, route] : routes) give_waypoints(*match, route, spare_runs);
  return refusals;
}

std::string function_of(const artifact::Site& site) {
  return site.symbol.empty() ? fmt::format("{:#x}", site.address) : site.symbol;
}

}  // namespace

Outcome<Matches> plan_return_probes(Matches matches, bool is_wildcard, const Environment& env) {
  Modules modules(env);
  std::map<Module*, std::vector<Match*>> by_binary;
  for (Match& match : matches) {
    // An old bundle has no code for waypoints. It is warned of, but the kernel's probe always crashes Go.
    Module* const module = modules.open(match.binary);
    if (module != nullptr && env.return_probes != ReturnProbes::kByKernel) {
      by_binary[module].push_back(&match);
    } else if (module != nullptr && module->code.binary().is_go && !env.options.unsafe) {
      return needs_unsafe(fmt::format("{} is a Go program, which this bundle would crash", match.binary),
                          "compile the script again");
    }
  }
  std::map<const Match*, std::string> refusals;
  for (auto& [module, its_matches] : by_binary)
    refusals.merge(plan_binary(modules, *module, its_matches, is_wildcard, env));
  if (refusals.empty() || (env.options.unsafe && !is_wildcard)) return matches;

  const auto& [first, reason] = *refusals.begin();
  if (!is_wildcard || refusals.size() == matches.size()) {
    return needs_unsafe(
        fmt::format("the returns of {} cannot be probed safely: {}", function_of(first->site), reason),
        "name it and pass --unsafe to use the kernel's return probe, which kills a program that "
        "unwinds through the call or switches stacks");
  }
  std::vector<std::string> names;
  names.reserve(refusals.size());
  for (const auto& [match, why] : refusals) names.push_back(function_of(match->site));
  constexpr size_t kMostNames = 4;
  env.warn(fmt::format("skipped the functions whose returns cannot be probed safely: {}",
                       comma_separated(names, kMostNames)),
           "probe one by name to see the reason");
  Matches kept;
  for (Match& match : matches) {
    if (!refusals.contains(&match)) kept.push_back(std::move(match));
  }
  return kept;
}

std::vector<std::string> unsafe_for_kernel_probe(std::span<const artifact::Site> sites,
                                                 const Environment& env) {
  Modules modules(env);
  std::vector<std::string> names;
  for (const artifact::Site& site : sites) {
    Module* const module = modules.open(site.target);
    if (module != nullptr && !module->safety.is_safe(site.address, site.symbol))
      names.push_back(function_of(site));
  }
  return names;
}

}  // namespace sonde::sites
