#include "runtime/relocate/sites.h"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "arch/operands.h"
#include "base/text.h"
#include "host/binary/demangle.h"
#include "host/sites/kernel_functions.h"
#include "host/sites/matcher.h"
#include "host/sites/syscall_events.h"
#include "host/sites/user_code.h"
#include "host/sites/user_functions.h"
#include "runtime/load/loader.h"

namespace sonde::runtime {
namespace {

using artifact::Hook;
using artifact::Mechanism;
using artifact::Program;
using artifact::Site;
using sites::Match;
using sites::Problem;

bool is_in_user_space(Hook hook) { return traits(hook).is(Mechanism::kUprobe); }

// The compiler may have moved a site to a hook that costs less, or that knows the arguments' types.
Hook as_matched(Hook hook) {
  if (traits(hook).is(Mechanism::kSyscallTable)) return Hook::kTracepoint;
  return traits(hook).is(Mechanism::kRawTracepoint) ? Hook::kRawTracepoint : hook;
}

// A named raw tracepoint or syscall has no guard, and looking for it would only cost the reading of a list.
bool needs_matching(const Program& program, const Site& site) {
  const artifact::HookTraits& hook = traits(program.hook);
  if (site.from_wildcard) return true;
  if (hook.is(Mechanism::kKprobe)) return !site.symbol.empty();
  if (hook.is(Mechanism::kTrampoline)) return site.bpf_program == 0;
  return hook.is(Mechanism::kUprobe) || hook.is(Mechanism::kTracepoint);
}

// The loader finds the one function of a name, even if it is in a module there and built in here.
bool is_left_to_loader(const std::vector<Program*>& programs, const artifact::Artifact& artifact,
                       host::Host& host) {
  const Site& site = artifact.sites[programs.front()->sites.front()];
  return programs.size() == 1 && traits(programs.front()->hook).is(Mechanism::kTrampoline) &&
         !site.from_wildcard && sites::namesakes_of("", site.symbol, host).empty() &&
         host.is_traceable(site.symbol, "").value_or(true);
}

// Tools such as patchelf move code within a file, and leave its build id as it is.
bool has_same_offsets(const Site& site, const host::Binary& binary) {
  const auto marker = std::ranges::find(binary.markers, site.address, &host::Binary::Marker::address);
  const bool has_same_semaphore =
      site.semaphore_offset == 0 ||
      (marker != binary.markers.end() && binary.file_offset(marker->semaphore) == site.semaphore_offset);
  return has_same_semaphore && binary.file_offset(site.address) == site.file_offset;
}

bool is_same_build(const Site& site, const host::Binary& binary) {
  // A linker can be told to give every build one id.
  const auto named = std::ranges::equal_range(binary.symbols, site.symbol, {}, &host::Binary::Symbol::name);
  const bool has_moved = !named.empty() && std::ranges::none_of(named, [&](const host::Binary::Symbol& each) {
    return each.kind != host::Binary::Symbol::Kind::kFunction ||
           each.address + site.symbol_offset == site.address;
  });
  return !site.build_id.empty() && site.build_id == binary.build_id && !has_moved &&
         has_same_offsets(site, binary);
}

bool is_same_code(const Site& site, const host::Binary& binary) {
  if (!site.build_id.empty() || !binary.build_id.empty()) return is_same_build(site, binary);
  // Without build ids, the best evidence is that the probe's place is still what it was.
  const host::Binary::Symbol* const symbol = binary.find(site.symbol);
  const bool is_in_place = symbol != nullptr ? symbol->address + site.symbol_offset == site.address
                                             : std::ranges::count(binary.markers, site.address,
                                                                  &host::Binary::Marker::address) != 0;
  return is_in_place && has_same_offsets(site, binary);
}

// Whether a USDT probe has an argument in a global variable, whose address is another in each build.
bool names_symbol(const std::string& operands) {
  bool is_named = false;
  for (const std::string& operand : arch::split_operands(operands)) {
    arch::parse_operand(operand.substr(operand.find('@') + 1), 0, [&](std::string_view /*name*/) {
      is_named = true;
      return std::optional<uint64_t>();
    });
  }
  return is_named;
}

// Whether the program would find its arguments at a match in the places that it has for a compiled site.
bool reads_alike(const Program& program, const Site& compiled, const Site& match) {
  if (compiled.is_32_bit != match.is_32_bit) return false;
  return !program.bound_to_sites || (compiled.operands == match.operands && !names_symbol(match.operands));
}

std::string first_few(std::vector<std::string> names) {
  constexpr size_t kMostNames = 8;
  const std::string more =
      names.size() > kMostNames ? fmt::format(" and {} more", names.size() - kMostNames) : "";
  names.resize(std::min(names.size(), kMostNames));
  return comma_separated(names) + more;
}

// A probed file has been replaced while the script runs.
struct Replacement {
  std::string path;
  bool takes_new_sites = true;
  std::vector<std::string> untraced;
};

// One attach point, with the programs that it became. A bundle's problems go to the console. With a
// replacement there is none, and they are returned or noted there.
class Rematch {
 public:
  Rematch(artifact::Artifact& artifact, const Options& options, host::Host& host, Console* console,
          std::vector<Program*> programs, Replacement* replacement = nullptr)
      : artifact_(artifact),
        options_(options),
        host_(host),
        console_(console),
        programs_(std::move(programs)),
        replacement_(replacement) {}

  Result<> run() {
    const auto point = sites::parse_attach_point(first().name, options_.parameters);
    if (!point) return refuse(point.error());
    point_ = *point;
    if (is_in_user_space(first().hook)) sites::supply_binary(point_, options_.viewer(), host_);
    if (replacement_ != nullptr) aim_at(replacement_->path);
    TRY(sort_out_sites());
    if (!has_open_sites_ && !has_wildcard(binary_part()) && !has_wildcard(point_.provider) &&
        !takes_parameters())
      return {};

    const sites::Outcome<sites::Matches> matches = match();
    if (!matches && matches.error().kind != Problem::Kind::kMissing) {
      const bool is_unlisted = matches.error().kind == Problem::Kind::kUnsupported;
      const bool is_unsafe = matches.error().kind == Problem::Kind::kUnsafe && !has_wildcard(first().name);
      const bool may_keep = is_in_user_space(first().hook) ? !has_rebuilt_binary_ && !is_unsafe : is_unlisted;
      return may_keep ? keep_compiled_sites(matches.error()) : refuse(matches.error());
    }
    std::set<std::pair<std::string, uint64_t>> markers;
    for (const Match& each : matches.value_or(sites::Matches{})) {
      // The entry of a span is an internal program.
      const Match& half = first().is_internal && each.entry ? *each.entry : each;
      const bool may_repeat = each.span_kind == sites::SpanKind::kMarkers;
      if (may_repeat && !markers.emplace(half.site.target, half.site.address).second) continue;
      unclaimed_.emplace(identity(half.hook, half.uses_waypoints, half.site), half);
    }
    if (replacement_ != nullptr) return fit_to_replacement(matches);
    for (Program* const program : programs_)
      std::erase_if(program->sites, [&](uint32_t index) { return !claim(*program, index); });
    add_new_sites();
    if (first().is_internal ||
        !std::ranges::all_of(programs_, [](const Program* each) { return each->sites.empty(); }))
      return {};
    const Error nothing = matches ? failure("nothing on this machine matches {}", first().name).error()
                                  : Error{.message = matches.error().message, .help = matches.error().help};
    return report_missing(artifact_, first(), nothing, *console_);
  }

 private:
  using Identity = std::tuple<Hook, std::string, std::string, uint32_t, bool>;

  [[nodiscard]] const Program& first() const { return *programs_.front(); }

  // Where the attach point names its binary; past its parts for a probe in the kernel.
  [[nodiscard]] size_t binary_index() const {
    if (!is_in_user_space(first().hook)) return point_.parts.size();
    return sites::find_family(point_.provider) == &sites::kSpan ? 1 : 0;
  }

  // "usdt:NAME" has none, and stands for the binaries of a process.
  [[nodiscard]] std::string binary_part() const {
    if (binary_index() >= point_.parts.size()) return {};
    return point_.parts.size() == 1 || point_.parts[binary_index()].empty() ? "*"
                                                                            : point_.parts[binary_index()];
  }

  // Makes the attach point name that one file, however it came to name it before.
  void aim_at(const std::string& path) {
    if (point_.parts.size() == 1) point_.parts.insert(point_.parts.begin(), "");
    std::string& part = point_.parts[binary_index()];
    // A member of an archive and a source file follow the binary's name.
    const size_t suffix = part.contains("!/")  ? part.find("!/")
                          : path.contains('@') ? part.size()
                                               : part.rfind('@');
    part = (path.contains('/') ? "" : "./") + path + part.substr(std::min(suffix, part.size()));
  }

  // What makes a site here the same as one there. A function may be in a module on one kernel and built into
  // another, and a library may have another path.
  [[nodiscard]] Identity identity(Hook hook, bool uses_waypoints, const Site& site) const {
    const bool needs_target = as_matched(hook) == Hook::kTracepoint || has_wildcard(binary_part());
    // The environment may have changed whether names are demangled.
    std::string symbol = is_in_user_space(hook) ? host::demangle(site.symbol) : site.symbol;
    const bool is_kernel_function =
        traits(hook).is(Mechanism::kKprobe) || traits(hook).is(Mechanism::kTrampoline);
    if (is_kernel_function && !site.from_wildcard) symbol = sites::name_in_source(site.symbol);
    return {as_matched(hook), needs_target ? site.target : "", symbol, site.bpf_program, uses_waypoints};
  }

  // A library may lie elsewhere on this machine, or in the mount namespace of -p.
  std::string binary_here(const Site& site) {
    if (has_wildcard(binary_part())) return site.target;
    is_bridged_ = sites::has_joined_libc(binary_part()) && !sites::has_joined_libc(site.target);
    const std::vector<std::string> paths = is_bridged_
                                               ? sites::libc_beside(binary_part(), options_.viewer(), host_)
                                               : host_.find_binaries(binary_part(), options_.viewer());
    return paths.size() == 1 ? paths.front() : site.target;
  }

  // Sites in the very build that the compiler saw are settled: they passed the guards then, perhaps with
  // debug information that this machine lacks. All others are open.
  Result<> sort_out_sites() {
    std::map<std::string, std::string> paths;
    for (const Program* const program : programs_) {
      for (const uint32_t index : program->sites) {
        Site& site = artifact_.sites[index];
        if (is_in_user_space(program->hook)) {
          const auto [path, is_new] = paths.try_emplace(site.target);
          if (is_new) path->second = binary_here(site);
          if (TRY(is_settled(*program, site, path->second))) settled_.insert(index);
        } else {
          kernel_sites_.insert(identity(program->hook, program->uses_waypoints, site));
        }
        has_open_sites_ |= !settled_.contains(index);
        longest_name_ = std::max(longest_name_, site.name.size());
        longest_symbol_ = std::max(longest_symbol_, site.symbol.size());
      }
    }
    return {};
  }

  // Only a build id vouches for the instructions inside a function, here or in a library that it jumps to.
  bool has_same_waypoints(Site& site) {
    if (site.build_id.empty() || replacement_ != nullptr) return false;
    for (artifact::Waypoint& waypoint : site.waypoints) {
      if (waypoint.library.empty()) continue;
      // The process of -p may have another library of that name.
      const host::Binary* const library =
          options_.viewer() == 0 ? host_.binary(waypoint.library).value_or(nullptr) : nullptr;
      if (library == nullptr || library->build_id.empty() || library->build_id != waypoint.library_build_id)
        return false;
      waypoint.library_file = library->version;
    }
    return true;
  }

  [[nodiscard]] sites::ReturnProbes return_probes() const {
    if (artifact_.bundle_version == 1) return sites::ReturnProbes::kByKernel;
    return !has_kernel_return_probe() ? sites::ReturnProbes::kAtWaypoints : sites::ReturnProbes::kAsNeeded;
  }

  // The entries of an attach point are matched apart from its returns, and must come out the same way.
  [[nodiscard]] bool has_kernel_return_probe() const {
    return std::ranges::any_of(artifact_.programs, [&](const Program& other) {
      return other.location == first().location && other.name == first().name &&
             other.hook == Hook::kUretprobe && !other.uses_waypoints;
    });
  }

  Result<bool> is_settled(const Program& program, Site& site, const std::string& path) {
    const Result<const host::Binary*> read = host_.binary(path);
    if (!read && replacement_ != nullptr) return std::unexpected(read.error());
    const host::Binary* const binary = read.value_or(nullptr);
    // A file that has replaced another is taken for a new build, unless it proves to be the same.
    const auto is_same = replacement_ != nullptr ? is_same_build : is_same_code;
    if (binary != nullptr && is_same(site, *binary)) {
      site.target = binary->path;
      site.file = binary->version;
      if ((program.uses_waypoints && !has_same_waypoints(site)) ||
          sites::is_corrupted_by_probe(*binary, site.address, host_)) {
        has_rebuilt_binary_ = true;
        return false;
      }
      // What an IFUNC selects depends on the CPU. If it cannot be asked, the sites are all its choices.
      const host::Binary::Symbol* const symbol = binary->find(site.symbol);
      return symbol == nullptr || symbol->kind != host::Binary::Symbol::Kind::kIndirectFunction ||
             !host_.resolve_ifunc(path, site.symbol);
    }
    has_rebuilt_binary_ = true;
    if (binary == nullptr) return false;
    const bool is_source_line = binary_part().contains('@') && !path.contains('@');
    const bool is_at_entry = (site.symbol_offset == 0 || site.skips_stack_check) && !site.symbol.empty() &&
                             !is_source_line && site.function.empty();
    if (replacement_ != nullptr && (program.bound_to_build || !is_at_entry)) {
      return failure("{}", is_at_entry ? "it was compiled with the types or addresses of the old build"
                                       : "that place may be other code in this build");
    }
    if (replacement_ == nullptr && (program.bound_to_sites || program.bound_to_build || !is_at_entry)) {
      return console_->error(
          "not-relocatable"_tag, program.location,
          {.message = fmt::format(
               "{} is not the build that {} was compiled for, and {}", path, site.name,
               is_at_entry ? "its code depends on that build" : "that offset may mean other code"),
           .help = "compile the script against this build"});
    }
    // In another build, an address stands for the function that began there.
    std::string& last = point_.parts.back();
    if (sites::starts_with_digit(last) && point_.parts.size() == binary_index() + 2) last = site.symbol;
    return false;
  }

  sites::Outcome<sites::Matches> match() {
    Options options = options_;
    // The compiler has already been given --unsafe, if the binaries that it saw needed it.
    options.unsafe |= !settled_.empty() && !has_rebuilt_binary_ && !has_wildcard(binary_part());
    std::vector<sites::Warning> warnings;
    sites::Outcome<sites::Matches> matches =
        match_attach_point(point_, {.options = options,
                                    .config = artifact_.config,
                                    .host = host_,
                                    .reads_call = first().reads_call,
                                    .may_be_absent = has_wildcard(first().name) && !is_bridged_,
                                    .return_probes = return_probes(),
                                    .warnings = &warnings});
    if (first().is_internal) warnings.clear();
    for (const auto& [tag, warning] : warnings) {
      if (replacement_ != nullptr) {
        replacement_->untraced.push_back(fmt::format("{} ({})", first().name, warning.message));
      } else {
        console_->warning(tag, first().location, warning);
      }
    }
    return matches;
  }

  // Whether the attach point was compiled for that function in another module as well.
  [[nodiscard]] bool has_namesake(const Program& program, const Site& site) const {
    return kernel_sites_.count(identity(program.hook, program.uses_waypoints, site)) > 1;
  }

  // Then this run may ask for other sites than the compiler found.
  [[nodiscard]] bool takes_parameters() const {
    return replacement_ == nullptr && first().name.contains('$');
  }

  // The binary may have been stripped since.
  bool could_be_matched(const Site& site) {
    const host::Binary* const binary = host_.binary(site.target).value_or(nullptr);
    return site.name.contains("usdt:") ||
           (binary != nullptr && site.function.empty() && binary->find(site.symbol) != nullptr);
  }

  // Whether a compiled site exists here. If so it is brought up to date.
  bool claim(const Program& program, uint32_t index) {
    Site& site = artifact_.sites[index];
    const auto [begin, end] = unclaimed_.equal_range(identity(program.hook, program.uses_waypoints, site));
    if (settled_.contains(index)) {
      const auto same = std::find_if(
          begin, end, [&](const auto& each) { return each.second.site.address == site.address; });
      if (same == end) return !takes_parameters() || !could_be_matched(site);
      unclaimed_.erase(same);
      return true;
    }
    auto chosen = begin;
    // Only its module tells a kernel function from a namesake.
    if (!is_in_user_space(program.hook) && (std::distance(begin, end) > 1 || has_namesake(program, site))) {
      chosen = std::find_if(begin, end, [&](const auto& each) { return each.second.site.name == site.name; });
    }
    if (chosen == end) return false;
    Site found = std::move(unclaimed_.extract(chosen).mapped().site);
    if (is_in_user_space(program.hook)) {
      found.name = site.name;
      found.shown = site.shown;
      site = std::move(found);
    } else {
      site.target = found.target;
      site.symbol = found.symbol;
    }
    return true;
  }

  // Any number of matches may stand for one compiled site, which the programs then cannot tell them from.
  Result<> fit_to_replacement(const sites::Outcome<sites::Matches>& matches) {
    if (!matches && settled_.empty()) return failure("{}", matches.error().message);
    std::multimap<Identity, std::pair<Program*, uint32_t>> compiled;
    for (Program* const program : programs_) {
      std::erase_if(program->sites, [&](uint32_t index) {
        if (settled_.contains(index)) return !claim(*program, index);
        compiled.emplace(identity(program->hook, program->uses_waypoints, artifact_.sites[index]),
                         std::pair(program, index));
        return true;
      });
    }
    std::vector<std::string> misfits;
    std::erase_if(unclaimed_, [&](const auto& each) {
      Site found = each.second.site;
      const auto [begin, end] = compiled.equal_range(each.first);
      const auto twin = std::find_if(begin, end, [&](const auto& candidate) {
        return reads_alike(*candidate.second.first, artifact_.sites[candidate.second.second], found);
      });
      if (begin == end) return !replacement_->takes_new_sites;
      if (twin == end) {
        misfits.push_back(found.symbol);
        return true;
      }
      found.stands_for = twin->second.second;
      twin->second.first->sites.push_back(static_cast<uint32_t>(artifact_.sites.size()));
      artifact_.sites.push_back(std::move(found));
      return true;
    });
    note_untraced(std::move(misfits), "the arguments are in other places");
    add_new_sites();
    return {};
  }

  void note_untraced(std::vector<std::string> names, std::string_view why) {
    if (!names.empty() && !first().is_internal)
      replacement_->untraced.push_back(
          fmt::format("{} at {} ({})", first().name, first_few(std::move(names)), why));
  }

  // The programs have room for names of a certain length only.
  [[nodiscard]] bool has_room_for(const Site& site) const {
    const artifact::SiteRow& row = artifact_.site_row;
    // Only the programs of a bundle use all of a row.
    if (!artifact_.is_portable && replacement_ != nullptr && row.size != 0)
      return site.name.size() <= longest_name_ && site.symbol.size() <= longest_symbol_;
    return (row.name_size == 0 || site.name.size() < row.name_size) &&
           (row.symbol_size == 0 || site.symbol.size() < row.symbol_size);
  }

  // The one program that was compiled for any site of that hook, or null.
  [[nodiscard]] Program* program_for(const Match& match) const {
    const auto fits = [&](const Program* each) {
      return each->hook == match.hook && each->uses_waypoints == match.uses_waypoints;
    };
    if (std::ranges::count_if(programs_, fits) != 1) return nullptr;
    Program* const program = *std::ranges::find_if(programs_, fits);
    return traits(match.hook).has_cookie && !program->bound_to_sites && !program->bound_to_build ? program
                                                                                                 : nullptr;
  }

  // As the compiler has it: another of the tree's spans has that site, or no tree does.
  [[nodiscard]] bool is_left_out_of_tree(const Site& site) const {
    if (!first().tree) return false;
    const auto is_same = [&](uint32_t other) { return artifact_.sites[other].name == site.name; };
    return sites::is_syscall_of_probes(site) ||
           std::ranges::any_of(artifact_.programs, [&](const Program& other) {
             return other.tree == first().tree && other.name != first().name &&
                    std::ranges::any_of(other.sites, is_same);
           });
  }

  void add_new_sites() {
    std::vector<std::string> untraced;
    // Format 1 did not foresee that a parameter could name another function of the same build.
    const bool has_names_built_in = artifact_.bundle_version == 1 && takes_parameters() &&
                                    is_in_user_space(first().hook) && !has_rebuilt_binary_ &&
                                    !has_wildcard(point_.parts.back()) && artifact_.site_row.size == 0;
    for (auto& [same, match] : unclaimed_) {
      if (is_left_out_of_tree(match.site)) continue;
      const auto raw = match.hook == Hook::kTracepoint ? sites::raw_syscall_of(match.site) : std::nullopt;
      if (raw && std::ranges::count(programs_, raw->hook, &Program::hook) != 0) {
        match.hook = raw->hook;
        match.site.syscall = raw->number;
      }
      if (Program* const program =
              has_room_for(match.site) && !has_names_built_in ? program_for(match) : nullptr) {
        program->sites.push_back(static_cast<uint32_t>(artifact_.sites.size()));
        artifact_.sites.push_back(std::move(match.site));
      } else {
        untraced.push_back(match.site.name.substr(match.site.name.find(':') + 1));
      }
    }
    warn_of_untraced(std::move(untraced));
  }

  void warn_of_untraced(std::vector<std::string> names) {
    if (replacement_ != nullptr)
      return note_untraced(std::move(names), "the script was not compiled for these");
    if (names.empty() || first().is_internal) return;
    console_->warning("probe-skipped"_tag, first().location,
                      {.message = fmt::format("the bundle has no code for these matches on this machine: {}",
                                              first_few(std::move(names))),
                       .help = "to trace them, compile the script on a machine that has them"});
  }

  // A machine that will not list its probes may still take those that the bundle was built with. If it
  // lacks the hook itself, attaching says so.
  Result<> keep_compiled_sites(const Problem& problem) {
    if (replacement_ != nullptr || first().is_internal || !has_wildcard(first().name) ||
        !require_hook(first().hook, host_))
      return {};
    console_->warning(
        "probe-skipped"_tag, first().location,
        {.message = "only the matches that the bundle was built with are traced: " + problem.message,
         .help = problem.help});
    return {};
  }

  Result<> refuse(const Problem& problem) {
    if (replacement_ != nullptr) return failure("{}", problem.message);
    return console_->error("cannot-attach"_tag, first().location,
                           {.message = problem.message, .help = problem.help});
  }

  artifact::Artifact& artifact_;
  const Options& options_;
  host::Host& host_;
  Console* console_;
  std::vector<Program*> programs_;
  Replacement* replacement_;
  sites::AttachPoint point_;
  std::set<uint32_t> settled_;
  std::multiset<Identity> kernel_sites_;  // as they were compiled
  size_t longest_name_ = 0;
  size_t longest_symbol_ = 0;
  bool has_open_sites_ = false;
  bool has_rebuilt_binary_ = false;
  bool is_bridged_ = false;  // the compiler has put libc in place of the library that the script names
  std::multimap<Identity, Match> unclaimed_;
};

// The programs of each attach point. The hidden ones that serve it, such as a span's entry, come apart.
auto attach_points_of(artifact::Artifact& artifact) {
  std::map<std::tuple<uint32_t, std::string, bool, std::optional<uint32_t>>, std::vector<Program*>>
      attach_points;
  for (Program& program : artifact.programs) {
    if (!program.sites.empty() && needs_matching(program, artifact.sites[program.sites.front()]))
      attach_points[{program.location, program.name, program.is_internal, program.tree}].push_back(&program);
  }
  return attach_points;
}

}  // namespace

Result<> match_sites_again(artifact::Artifact& artifact, const Options& options, host::Host& host,
                           Console& console) {
  for (auto& [point, programs] : attach_points_of(artifact)) {
    if (!is_left_to_loader(programs, artifact, host))
      TRY(Rematch(artifact, options, host, &console, std::move(programs)).run());
  }
  return {};
}

uint32_t spare_sites(const artifact::Artifact& artifact) {
  constexpr uint32_t kSpareSites = 1024;
  const bool probes_binaries = std::ranges::any_of(artifact.programs, is_in_user_space, &Program::hook);
  return probes_binaries ? kSpareSites : 0;
}

Refit match_in_replacement(artifact::Artifact& artifact, const std::string& path, size_t most_sites,
                           const Options& options, host::Host& host) {
  // The compiled sites must stay as they are, since the next file is compared with them too.
  artifact::Artifact fitted = artifact;
  for (Program& program : fitted.programs) {
    std::erase_if(program.sites, [&](uint32_t site) {
      return !is_in_user_space(program.hook) || fitted.sites[site].target != path;
    });
  }
  // The process of -p still maps the old file, which would be preferred.
  Options by_path = options;
  by_path.pid = 0;
  Replacement replacement{.path = path, .takes_new_sites = !options.probe_filter};
  std::set<std::pair<uint32_t, std::string>> refused;
  for (auto& [point, programs] : attach_points_of(fitted)) {
    const auto& [location, name, is_internal, tree] = point;
    const Result<> done = Rematch(fitted, by_path, host, nullptr, std::move(programs), &replacement).run();
    if (!done && refused.emplace(location, name).second)
      replacement.untraced.push_back(fmt::format("{} ({})", name, done.error().message));
  }

  Refit refit;
  const size_t known = artifact.sites.size();
  for (uint32_t i = 0; i < fitted.programs.size(); ++i) {
    const Program& program = fitted.programs[i];
    // Half of a span is of no use.
    if (refused.contains({program.location, program.name})) continue;
    for (const uint32_t index : program.sites) {
      Site& site = fitted.sites[index];
      if (index < known) site.stands_for = index;
      if (!site.stands_for && artifact.sites.size() >= most_sites) {
        replacement.untraced.push_back(site.name + " (too many sites have been added)");
        continue;
      }
      if (!site.stands_for) {
        site.target = path;
        site.stands_for = static_cast<uint32_t>(artifact.sites.size());
        artifact.programs[i].sites.push_back(*site.stands_for);
        artifact.sites.push_back(site);
      }
      refit.sites[i].push_back(std::move(site));
    }
  }
  refit.untraced = first_few(std::move(replacement.untraced));
  return refit;
}

}  // namespace sonde::runtime
