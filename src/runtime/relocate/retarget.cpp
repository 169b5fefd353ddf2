#include "runtime/relocate/retarget.h"

#include <bpf/btf.h>
#include <unistd.h>

#include <algorithm>
#include <span>

#include "artifact/hazards.h"
#include "base/text.h"
#include "host/sites/returns/returns.h"
#include "runtime/console.h"
#include "runtime/relocate/parameters.h"
#include "runtime/relocate/prototypes.h"
#include "runtime/relocate/sites.h"

namespace sonde::runtime {
namespace {

using artifact::Layout;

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

// The code in a bundle cannot be mended, and that of version 1 lacks the guards of artifact/hazards.h.
void warn_if_unguarded(const artifact::Artifact& artifact, Console& console) {
  if (artifact.bundle_version != 1) return;
  const auto is_risky = [&](const artifact::Program& program) {
    if (program.sites.empty()) return false;
    const artifact::Site& site = artifact.sites[program.sites.front()];
    const bool is_lock_probe = may_run_in_helper(program.hook, site) &&
                               !traits(program.hook).excludes_its_like && is_part_of_locking(site);
    return is_lock_probe || (site.name.starts_with("span:") && may_have_interrupts_off(program.hook, site));
  };
  const auto risky = std::ranges::find_if(artifact.programs, is_risky);
  if (risky == artifact.programs.end()) return;
  console.warning(
      "unsafe-probe"_tag, risky->location,
      {.message = "this bundle is from an older sonde, whose code for this probe can hang a busy kernel",
       .help = "compile the script again"});
}

// Version 1 lacks keep_stack_of_thread() of the compiler.
void warn_if_stacks_are_shared(const artifact::Artifact& artifact, host::Host& host, Console& console) {
  if (artifact.bundle_version != 1) return;
  const auto uprobe = std::ranges::find_if(artifact.programs, [](const artifact::Program& program) {
    return traits(program.hook).is(artifact::Mechanism::kUprobe);
  });
  if (uprobe == artifact.programs.end() || host.has(host::Feature::kStacksOfThreads)) return;
  console.warning("unsafe-probe"_tag, uprobe->location,
                  {.message = "this bundle is from an older sonde: on this kernel, its numbers can be wrong "
                              "if one thread preempts another inside this probe",
                   .help = "compile the script again"});
}

// A bundle's way of probing returns was chosen without knowing this kernel, and in version 1 without a
// thought for the traced program.
Result<> check_return_probes(const artifact::Artifact& artifact, const Options& options, host::Host& host,
                             Console& console) {
  for (const artifact::Program& program : artifact.programs) {
    if (program.hook != artifact::Hook::kUretprobe) continue;
    std::vector<artifact::Site> sites;
    for (const uint32_t index : program.sites) {
      const artifact::Site& site = artifact.sites[index];
      if (!program.uses_waypoints ||
          std::ranges::count(site.waypoints, artifact::Waypoint::Kind::kKernelReturn,
                             &artifact::Waypoint::kind) != 0)
        sites.push_back(site);
    }
    if (sites.empty()) continue;
    if (const Result<> sound = host.require(host::Feature::kReturnProbesUnderSeccomp);
        !sound && !options.unsafe) {
      return console.error(
          "unsafe-probe"_tag, program.location,
          {.message = sound.error().message,
           .help = "run the script itself, which can do without that probe, or pass --unsafe"});
    }
    if (artifact.bundle_version != 1) continue;
    const std::vector<std::string> names =
        sites::unsafe_for_kernel_probe(sites, {.options = options, .config = artifact.config, .host = host});
    if (names.empty()) continue;
    constexpr size_t kMostNames = 4;
    console.warning(
        "unsafe-probe"_tag, program.location,
        {.message = fmt::format("this bundle is from an older sonde, whose return probe kills a program that "
                                "unwinds or switches stacks in {}",
                                comma_separated(names, kMostNames)),
         .help = "compile the script again"});
  }
  return {};
}

}  // namespace

Result<> retarget(artifact::Artifact& artifact, const Options& options, host::Host& host) {
  TRY(bind_options(artifact.options, options.named));
  TRY(host.require(host::Feature::kPrivileges));
  if (artifact.bundle_version == 1 && !options.cgroup_directory.empty()) {
    return std::unexpected(
        Error{.message = "this bundle is from an older sonde, and cannot tell cgroups apart",
              .help = "compile the script again"});
  }
  TRY(artifact::apply_environment_to_bundle(artifact.config));
  for (artifact::Action& action : artifact.actions) name_kernel_enums(action.arguments, host);
  for (artifact::Map& map : artifact.maps) {
    name_kernel_enums(map.value, host);
    for (artifact::HashTable& table : map.tables) name_kernel_enums(table.key, host);
  }

  output::Writer nothing_yet;
  output::Writer err(STDERR_FILENO, output::Writer::Buffering::kNone);
  Console console(artifact, options, nothing_yet, err);
  warn_if_unguarded(artifact, console);
  warn_if_stacks_are_shared(artifact, host, console);
  TRY(match_sites_again(artifact, options, host, console));
  TRY(check_return_probes(artifact, options, host, console));
  for (const artifact::Program& program : artifact.programs) {
    for (const uint32_t site : program.sites) {
      const Result<> same = check_prototype(program.hook, artifact.sites[site], host);
      if (!same) return console.error("not-relocatable"_tag, program.location, same.error());
    }
  }
  return {};
}

}  // namespace sonde::runtime
