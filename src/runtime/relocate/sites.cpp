#include "runtime/relocate/sites.h"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "base/text.h"
#include "host/binary/demangle.h"
#include "host/sites/matcher.h"
#include "host/sites/syscall_events.h"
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
  return hook.is(Mechanism::kUprobe) || hook.is(Mechanism::kTracepoint);
}

bool is_same_code(const Site& site, const host::Binary& binary) {
  if (!site.build_id.empty() || !binary.build_id.empty()) return site.build_id == binary.build_id;
  // Without build ids, the best evidence is that the probe's place is still what it was.
  const host::Binary::Symbol* const symbol = binary.find(site.symbol);
  const bool is_in_place = symbol != nullptr ? symbol->address + site.symbol_offset == site.address
                                             : std::ranges::count(binary.markers, site.address,
                                                                  &host::Binary::Marker::address) != 0;
  return is_in_place && binary.file_offset(site.address) == site.file_offset;
}

// One attach point of a bundle, with the programs that it became.
class Rematch {
 public:
  Rematch(artifact::Artifact& artifact, const Options& options, host::Host& host, Console& console,
          std::vector<Program*> programs)
      : artifact_(artifact),
        options_(options),
        host_(host),
        console_(console),
        programs_(std::move(programs)) {}

  Result<> run() {
    const auto point = sites::parse_attach_point(first().name, options_.parameters);
    if (!point) return refuse(point.error());
    point_ = *point;
    TRY(sort_out_sites());
    if (!has_open_sites_ && !has_wildcard(binary_part()) && !has_wildcard(point_.provider)) return {};

    const sites::Outcome<sites::Matches> matches = match();
    if (!matches && matches.error().kind != Problem::Kind::kMissing) {
      const bool is_unlisted = matches.error().kind == Problem::Kind::kUnsupported;
      const bool may_keep = is_in_user_space(first().hook) ? !has_rebuilt_binary_ : is_unlisted;
      return may_keep ? keep_compiled_sites(matches.error()) : refuse(matches.error());
    }
    for (const Match& each : matches.value_or(sites::Matches{})) {
      // The entry of a span is an internal program.
      const Match& half = first().is_internal && each.entry ? *each.entry : each;
      unclaimed_.emplace(identity(half.hook, half.site), half);
    }
    for (Program* const program : programs_)
      std::erase_if(program->sites, [&](uint32_t index) { return !claim(*program, index); });
    add_new_sites();
    if (first().is_internal ||
        !std::ranges::all_of(programs_, [](const Program* each) { return each->sites.empty(); }))
      return {};
    const Error nothing = matches ? failure("nothing on this machine matches {}", first().name).error()
                                  : Error{.message = matches.error().message, .help = matches.error().help};
    return report_missing(artifact_, first(), nothing, console_);
  }

 private:
  using Identity = std::tuple<Hook, std::string, std::string, uint32_t>;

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

  // What makes a site here the same as one there. A function may be in a module on one kernel and built into
  // another, and a library may have another path.
  [[nodiscard]] Identity identity(Hook hook, const Site& site) const {
    const bool needs_target = as_matched(hook) == Hook::kTracepoint || has_wildcard(binary_part());
    // The environment may have changed whether names are demangled.
    const std::string symbol = is_in_user_space(hook) ? host::demangle(site.symbol) : site.symbol;
    return {as_matched(hook), needs_target ? site.target : "", symbol, site.bpf_program};
  }

  // A library may lie elsewhere on this machine, or in the mount namespace of -p.
  std::string binary_here(const Site& site) {
    if (has_wildcard(binary_part())) return site.target;
    const std::vector<std::string> paths = host_.find_binaries(binary_part(), options_.pid);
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
        }
        has_open_sites_ |= !settled_.contains(index);
      }
    }
    return {};
  }

  Result<bool> is_settled(const Program& program, Site& site, const std::string& path) {
    const host::Binary* const binary = host_.binary(path).value_or(nullptr);
    if (binary != nullptr && is_same_code(site, *binary)) {
      site.target = binary->path;
      // What an IFUNC selects depends on the CPU. If it cannot be asked, the sites are all its choices.
      const host::Binary::Symbol* const symbol = binary->find(site.symbol);
      return symbol == nullptr || symbol->kind != host::Binary::Symbol::Kind::kIndirectFunction ||
             !host_.resolve_ifunc(path, site.symbol);
    }
    has_rebuilt_binary_ = true;
    if (binary == nullptr) return false;
    const bool is_source_line = binary_part().contains('@') && !path.contains('@');
    const bool is_at_entry = site.symbol_offset == 0 && !site.symbol.empty() && !is_source_line;
    if (program.bound_to_sites || !is_at_entry) {
      return console_.error(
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
    return match_attach_point(point_, {.options = options, .config = artifact_.config, .host = host_});
  }

  // Whether a compiled site exists here. If so it is brought up to date.
  bool claim(const Program& program, uint32_t index) {
    Site& site = artifact_.sites[index];
    const auto [begin, end] = unclaimed_.equal_range(identity(program.hook, site));
    if (settled_.contains(index)) {
      const auto same = std::find_if(
          begin, end, [&](const auto& each) { return each.second.site.address == site.address; });
      if (same != end) unclaimed_.erase(same);
      return true;
    }
    if (begin == end) return false;
    Site found = std::move(unclaimed_.extract(begin).mapped().site);
    if (is_in_user_space(program.hook)) {
      found.name = site.name;
      site = std::move(found);
    } else {
      site.target = found.target;
    }
    return true;
  }

  // The programs have room for names of a certain length only.
  [[nodiscard]] bool has_room_for(const Site& site) const {
    const artifact::SiteRow& row = artifact_.site_row;
    return (row.name_size == 0 || site.name.size() < row.name_size) &&
           (row.symbol_size == 0 || site.symbol.size() < row.symbol_size);
  }

  // The one program that was compiled for any site of that hook, or null.
  [[nodiscard]] Program* program_for(Hook hook) const {
    if (std::ranges::count(programs_, hook, &Program::hook) != 1) return nullptr;
    Program* const program = *std::ranges::find(programs_, hook, &Program::hook);
    return traits(hook).has_cookie && !program->bound_to_sites ? program : nullptr;
  }

  void add_new_sites() {
    std::vector<std::string> untraced;
    for (auto& [same, match] : unclaimed_) {
      const auto raw = match.hook == Hook::kTracepoint ? sites::raw_syscall_of(match.site) : std::nullopt;
      if (raw && std::ranges::count(programs_, raw->hook, &Program::hook) != 0) {
        match.hook = raw->hook;
        match.site.syscall = raw->number;
      }
      if (Program* const program = has_room_for(match.site) ? program_for(match.hook) : nullptr) {
        program->sites.push_back(static_cast<uint32_t>(artifact_.sites.size()));
        artifact_.sites.push_back(std::move(match.site));
      } else {
        untraced.push_back(match.site.name.substr(match.site.name.find(':') + 1));
      }
    }
    warn_of_untraced(std::move(untraced));
  }

  void warn_of_untraced(std::vector<std::string> names) {
    constexpr size_t kMostNames = 8;
    if (names.empty() || first().is_internal) return;
    const std::string more =
        names.size() > kMostNames ? fmt::format(" and {} more", names.size() - kMostNames) : "";
    names.resize(std::min(names.size(), kMostNames));
    console_.warning("probe-skipped"_tag, first().location,
                     {.message = fmt::format("the bundle has no code for these matches on this machine: {}{}",
                                             comma_separated(names), more),
                      .help = "to trace them, compile the script on a machine that has them"});
  }

  // A machine that will not list its probes may still take those that the bundle was built with. If it
  // lacks the hook itself, attaching says so.
  Result<> keep_compiled_sites(const Problem& problem) {
    if (first().is_internal || !has_wildcard(first().name) || !require_hook(first().hook, host_)) return {};
    console_.warning(
        "probe-skipped"_tag, first().location,
        {.message = "only the matches that the bundle was built with are traced: " + problem.message,
         .help = problem.help});
    return {};
  }

  Result<> refuse(const Problem& problem) {
    return console_.error("cannot-attach"_tag, first().location,
                          {.message = problem.message, .help = problem.help});
  }

  artifact::Artifact& artifact_;
  const Options& options_;
  host::Host& host_;
  Console& console_;
  std::vector<Program*> programs_;
  sites::AttachPoint point_;
  std::set<uint32_t> settled_;
  bool has_open_sites_ = false;
  bool has_rebuilt_binary_ = false;
  std::multimap<Identity, Match> unclaimed_;
};

}  // namespace

Result<> match_sites_again(artifact::Artifact& artifact, const Options& options, host::Host& host,
                           Console& console) {
  std::map<std::tuple<uint32_t, std::string, bool>, std::vector<Program*>> attach_points;
  for (Program& program : artifact.programs) {
    if (!program.sites.empty() && needs_matching(program, artifact.sites[program.sites.front()]))
      attach_points[{program.location, program.name, program.is_internal}].push_back(&program);
  }
  for (auto& [point, programs] : attach_points)
    TRY(Rematch(artifact, options, host, console, std::move(programs)).run());
  return {};
}

}  // namespace sonde::runtime
