#include "runtime/relocate/retarget.h"

#include <bpf/btf.h>
#include <unistd.h>

#include <algorithm>
#include <map>
#include <set>
#include <span>

#include "runtime/console.h"
#include "runtime/load/loader.h"
#include "runtime/relocate/parameters.h"
#include "runtime/relocate/prototypes.h"
#include "runtime/relocate/site_search.h"

namespace sonde::runtime {
namespace {

using artifact::Hook;
using artifact::Layout;
using artifact::Program;
using artifact::Site;

void add_enumerators(const btf* types, Layout& layout) {
  const std::string name = layout.name.substr(layout.name.starts_with("enum ") ? sizeof("enum") : 0);
  int id = btf__find_by_name_kind(types, name.c_str(), BTF_KIND_ENUM);
  if (id < 0) id = btf__find_by_name_kind(types, name.c_str(), BTF_KIND_ENUM64);
  if (id < 0) return;
  const btf_type* const type = btf__type_by_id(types, static_cast<uint32_t>(id));
  layout.enumerators.clear();
  const auto add = [&](uint32_t name_offset, int64_t value) {
    layout.enumerators.push_back({.name = btf__name_by_offset(types, name_offset), .value = value});
  };
  if (btf_is_enum64(type)) {
    for (const struct btf_enum64& item : std::span(btf_enum64(type), btf_vlen(type))) {
      add(item.name_off, static_cast<int64_t>(btf_enum64_value(&item)));
    }
    return;
  }
  for (const struct btf_enum& item : std::span(btf_enum(type), btf_vlen(type))) {
    add(item.name_off, layout.is_signed ? int64_t{item.val} : int64_t{static_cast<uint32_t>(item.val)});
  }
}

void name_kernel_enums(Layout& layout, host::Host& host) {
  for (Layout::Field& field : layout.fields) name_kernel_enums(field.layout, host);
  if (layout.kind != Layout::Kind::kEnum || layout.name.empty()) return;
  // Another kernel's names could be wrong for these values, whereas a number never is.
  layout.enumerators.clear();
  if (const Result<const btf*> types = host.kernel_btf()) add_enumerators(*types, layout);
}

class SiteFinder {
 public:
  SiteFinder(artifact::Artifact& artifact, const Options& options, host::Host& host, Console& console)
      : artifact_(artifact), options_(options), host_(host), console_(console) {}

  // `programs` are all that one attach point became.
  Result<> find(const std::vector<Program*>& programs) {
    const Program& first = *programs.front();
    const AttachPattern pattern = parse_attach_point(first.name);
    if (first.hook == Hook::kUprobe || first.hook == Hook::kUretprobe) {
      for (Program* const program : programs) TRY(find_in_binaries(*program, pattern, programs.size() == 1));
    } else if (pattern.has_wildcard() && !pattern.is_span && !first.is_internal) {
      TRY(match_again(programs, pattern));
    } else {
      for (Program* const program : programs) TRY(drop_missing_events(*program));
      return {};
    }
    if (first.is_internal ||
        std::ranges::any_of(programs, [](const Program* program) { return !program->sites.empty(); }))
      return {};
    return report_missing(artifact_, first, failure("nothing on this machine matches {}", first.name).error(),
                          console_);
  }

 private:
  Result<> drop_missing_events(Program& program) {
    if (program.hook != Hook::kTracepoint) return {};
    std::vector<uint32_t> present;
    for (const uint32_t index : program.sites) {
      const Site& site = artifact_.sites[index];
      const Result<uint64_t> id = host_.tracepoint_id(site.target, site.symbol);
      if (id) {
        present.push_back(index);
      } else if (id.error().code != ENOENT) {
        return std::unexpected(id.error());
      } else if (!site.from_wildcard) {
        TRY(report_missing(artifact_, program,
                           {.message = fmt::format("this kernel has no {}", site.name),
                            .help = "load its module, or compile with `config = { missing_probes = warn }`"},
                           console_));
      }
    }
    program.sites = std::move(present);
    return {};
  }

  // The programs have room for names of a certain length only.
  [[nodiscard]] bool has_room_for(const Site& site) const {
    const artifact::SiteRow& row = artifact_.site_row;
    return (row.name_size == 0 || site.name.size() < row.name_size) &&
           (row.symbol_size == 0 || site.symbol.size() < row.symbol_size);
  }

  // Programs may have a site's index built in, so it keeps its place.
  void replace_site(Program& program, uint32_t index, Site site) {
    program.sites.push_back(index);
    artifact_.sites[index] = std::move(site);
  }

  void add_site(Program& program, Site site) {
    program.sites.push_back(static_cast<uint32_t>(artifact_.sites.size()));
    artifact_.sites.push_back(std::move(site));
  }

  void warn_of_untraced(const Program& program, const std::vector<std::string>& names) {
    constexpr size_t kMostNames = 8;
    if (names.empty() || program.is_internal) return;
    std::string list;
    for (size_t i = 0; i < std::min(names.size(), kMostNames); ++i) list += (i == 0 ? "" : ", ") + names[i];
    if (names.size() > kMostNames) list += fmt::format(" and {} more", names.size() - kMostNames);
    console_.warning(
        "probe-skipped"_tag, program.location,
        {.message = fmt::format("the bundle has no code for these matches on this machine: {}", list),
         .help = "to trace them, compile the script on a machine that has them"});
  }

  Result<> match_again(const std::vector<Program*>& programs, const AttachPattern& pattern) {
    Program& first = *programs.front();
    if (const Result<> present = require_hook(first.hook, host_); !present) {
      return console_.error("cannot-attach"_tag, first.location, present.error());
    }
    std::optional<std::vector<Site>> found = TRY(match_in_kernel(first.hook, pattern, host_));
    if (!found) return {};
    // A tracepoint's name needs its subsystem. A function may be in a module on one kernel and built into
    // another.
    const auto key = [&](const Site& site) {
      return first.hook == Hook::kTracepoint ? site.target + ":" + site.symbol : site.symbol;
    };
    std::map<std::string, Site> unclaimed;
    for (Site& site : *found) unclaimed.try_emplace(key(site), std::move(site));
    for (Program* const program : programs) {
      std::erase_if(program->sites, [&](uint32_t index) {
        const auto claimed = unclaimed.extract(key(artifact_.sites[index]));
        if (claimed && (first.hook == Hook::kKprobe || first.hook == Hook::kKretprobe))
          artifact_.sites[index].target = claimed.mapped().target;
        return claimed.empty();
      });
    }

    const bool has_cookies = first.hook != Hook::kRawTracepoint && first.hook != Hook::kBtfTracepoint &&
                             first.hook != Hook::kFentry && first.hook != Hook::kFexit;
    const bool fits_any_site = has_cookies && programs.size() == 1 && !first.bound_to_sites;
    std::vector<std::string> untraced;
    for (auto& [name, site] : unclaimed) {
      site.from_wildcard = true;
      if (fits_any_site && has_room_for(site)) {
        add_site(first, std::move(site));
      } else {
        untraced.push_back(name);
      }
    }
    warn_of_untraced(first, untraced);
    return {};
  }

  // A library may lie elsewhere on this machine, or in the mount namespace of -p.
  std::string binary_here(const Site& site, const AttachPattern& pattern) {
    if (pattern.target.empty() || pattern.target.contains('*') || site.name.contains('@')) return site.target;
    const std::vector<std::string> paths = host_.find_binaries(pattern.target, options_.pid);
    return paths.size() == 1 ? paths.front() : site.target;
  }

  [[nodiscard]] static bool is_same_code(const Site& site, const host::Binary& binary) {
    if (!site.build_id.empty() || !binary.build_id.empty()) return site.build_id == binary.build_id;
    // Without build ids, the best evidence is that the probe's place is still what it was.
    const host::Binary::Symbol* const symbol = binary.find(site.symbol);
    const bool is_in_place = symbol != nullptr ? symbol->address + site.symbol_offset == site.address
                                               : std::ranges::count(binary.markers, site.address,
                                                                    &host::Binary::Marker::address) != 0;
    return is_in_place && binary.file_offset(site.address) == site.file_offset;
  }

  // Adds to the program what a site has become here. `searched` has what has been looked for already.
  Result<> find_in_binary(Program& program, uint32_t index, const AttachPattern& pattern, bool is_alone,
                          std::set<std::string>& searched) {
    Site site = artifact_.sites[index];
    const std::string path = binary_here(site, pattern);
    const Result<const host::Binary*> binary = host_.binary(path);
    if (!binary)
      return searched.insert(path).second ? report_missing(artifact_, program, binary.error(), console_)
                                          : Result<>{};
    // What an IFUNC selects depends on the CPU. Where there is no asking, the sites are all its choices.
    const host::Binary::Symbol* const symbol = (*binary)->find(site.symbol);
    const bool is_indirect = symbol != nullptr &&
                             symbol->kind == host::Binary::Symbol::Kind::kIndirectFunction &&
                             host_.resolve_ifunc(path, site.symbol).has_value();
    const bool is_same = is_same_code(site, **binary);
    if (is_same && !is_indirect) {
      site.target = (*binary)->path;
      replace_site(program, index, std::move(site));
      return {};
    }
    const bool is_at_entry = site.symbol_offset == 0 && !site.symbol.empty() && !site.name.contains('@');
    if (!is_same && (program.bound_to_sites || !is_at_entry)) {
      return console_.error(
          "not-relocatable"_tag, program.location,
          {.message = fmt::format(
               "{} is not the build that {} was compiled for, and {}", path, site.name,
               is_at_entry ? "its code depends on that build" : "that offset may mean other code"),
           .help = "compile the script against this build"});
    }

    const bool matches_anew =
        !is_same && is_alone && site.from_wildcard && !pattern.is_span && site.name.ends_with(site.symbol);
    const std::string wanted = matches_anew ? pattern.symbol : site.symbol;
    if (!searched.insert(path + ":" + wanted).second) return {};
    const std::string prefix =
        site.name.substr(0, site.name.size() - (matches_anew ? site.symbol.size() : 0));
    std::vector<Site> found = TRY(match_in_binary(path, wanted, pattern.is_usdt, prefix, host_));
    std::vector<std::string> untraced;
    for (Site& match : found) {
      match.from_wildcard = site.from_wildcard;
      if (!matches_anew) match.name = site.name;
      if (!matches_anew && &match == &found.front()) {
        replace_site(program, index, std::move(match));
      } else if (has_room_for(match) && !program.bound_to_sites) {
        add_site(program, std::move(match));
      } else {
        untraced.push_back(match.name);
      }
    }
    warn_of_untraced(program, untraced);
    return {};
  }

  Result<> find_in_binaries(Program& program, const AttachPattern& pattern, bool is_alone) {
    std::set<std::string> searched;
    for (const uint32_t index : std::exchange(program.sites, {})) {
      TRY(find_in_binary(program, index, pattern, is_alone, searched));
    }
    return {};
  }

  artifact::Artifact& artifact_;
  const Options& options_;
  host::Host& host_;
  Console& console_;
};

}  // namespace

Result<> retarget(artifact::Artifact& artifact, const Options& options, host::Host& host) {
  TRY(bind_options(artifact.options, options.named));
  TRY(host.require(host::Feature::kPrivileges));
  TRY(artifact::apply_environment_to_bundle(artifact.config));
  for (artifact::Action& action : artifact.actions) name_kernel_enums(action.arguments, host);
  for (artifact::Map& map : artifact.maps) {
    name_kernel_enums(map.value, host);
    for (artifact::HashTable& table : map.tables) name_kernel_enums(table.key, host);
  }

  std::map<std::tuple<uint32_t, std::string, Hook, bool>, std::vector<Program*>> attach_points;
  for (Program& program : artifact.programs) {
    if (is_run_directly(program.hook) || (program.only_for_follow && !options.follow)) continue;
    attach_points[{program.location, program.name, program.hook, program.is_internal}].push_back(&program);
  }
  output::Writer nothing_yet;
  output::Writer err(STDERR_FILENO, output::Writer::Buffering::kNone);
  Console console(artifact, options, nothing_yet, err);
  SiteFinder finder(artifact, options, host, console);
  for (const auto& [point, programs] : attach_points) {
    TRY(finder.find(programs));
    for (const Program* const program : programs) {
      for (const uint32_t site : program->sites) {
        const Result<> same = check_prototype(program->hook, artifact.sites[site], host);
        if (!same) return console.error("not-relocatable"_tag, program->location, same.error());
      }
    }
  }
  return {};
}

}  // namespace sonde::runtime
