#include "runtime/attach/probes.h"

#include <linux/perf_event.h>
#include <sys/ioctl.h>

#include <algorithm>
#include <map>
#include <optional>

#include "host/kernel/kprobes.h"
#include "host/kernel/perf_events.h"
#include "runtime/attach/user_probes.h"
#include "runtime/load/loader.h"

namespace sonde::runtime {
namespace {

using artifact::Hook;
using artifact::Program;

// A software clock is a timer, and timers fire in the order that they were started.
bool runs_last_first(const artifact::Artifact& artifact, const Program& program) {
  const bool is_timer =
      program.hook == Hook::kPerfEvent && artifact.sites[program.sites.front()].symbol.contains("-clock");
  return traits(program.hook).runs_last_first && !is_timer;
}

std::optional<uint32_t> same_site_in(const Program& program, const artifact::Site& wanted,
                                     const artifact::Artifact& artifact) {
  for (const uint32_t index : program.sites) {
    const artifact::Site& site = artifact.sites[index];
    if (site.file_offset == wanted.file_offset && site.name == wanted.name) return index;
  }
  return std::nullopt;
}

}  // namespace

Probes::Probes(const artifact::Artifact& artifact, const Options& options, const Object& object,
               Confinement confinement, host::Host& host, Console& console, bool may_leave_process)
    : artifact_(artifact),
      options_(options),
      object_(object),
      confinement_(confinement),
      host_(host),
      console_(console),
      may_leave_process_(may_leave_process),
      counters_(artifact, object, host),
      timekeeper_(artifact, object, host),
      skips_(artifact, object, return_events_) {}

Probes::~Probes() {
  hand_over_slow_links();
  closer_.close(std::move(links_));
  if (user_probes_) closer_.close(user_probes_->detach());
}

Result<> Probes::attach(const Interrupts& interrupts) {
  closer_.wait();
  return_events_.remove_all();
  Result<> attached = attach_all(interrupts);
  if (!attached) detach();
  return attached;
}

Result<> Probes::attach_all(const Interrupts& interrupts) {
  if (const Result<> opened = counters_.open_everywhere(); !opened)
    return console_.error("cannot-count"_tag, 0, opened.error());
  std::vector<uint32_t> order;
  std::vector<uint32_t> reversed;
  size_t sites = 0;
  count_ = 0;
  for (uint32_t i = 0; i < artifact_.programs.size(); ++i) {
    const Program& program = artifact_.programs[i];
    if (object_.use(i) == Use::kUnused) continue;
    if (!program.is_internal) count_ += std::max<size_t>(program.sites.size(), 1);
    if (is_run_directly(program.hook)) {
      for (const uint32_t site : program.sites) console_.verbose("Site " + artifact_.sites[site].name);
      continue;
    }
    if (program.only_for_follow && std::ranges::count(links_, i, &Link::program) != 0) continue;
    // A multi link without a pool runs the programs of a return in the order of an entry's.
    const bool returns_last_first = program.hook == Hook::kKretprobe && object_.use(i) == Use::kMultiLink &&
                                    !host::return_links_have_pool(host_);
    (returns_last_first || runs_last_first(artifact_, program) ? reversed : order).push_back(i);
    sites += program.sites.size();
  }
  // A function's first instruction may be its return, and then every probe of the entry has to run first.
  std::ranges::sort(reversed, {}, [&](uint32_t program) {
    return std::pair(artifact_.programs[program].hook == Hook::kUretprobe, program);
  });
  order.insert(order.end(), reversed.rbegin(), reversed.rend());
  if (order.empty()) return {};

  const auto is_in_user_space = [&](uint32_t program) {
    return traits(artifact_.programs[program].hook).is(artifact::Mechanism::kUprobe);
  };
  has_user_probes_ = std::ranges::any_of(order, is_in_user_space);
  if (has_user_probes_) {
    if (!user_probes_)
      user_probes_ = std::make_unique<UserProbes>(artifact_, options_, object_, confinement_, host_);
    user_probes_->catch_up();
  }

  Failures failures;
  std::vector<Attacher::Shortfall> shortfalls;
  {
    Progress progress("Attaching probes", sites, !options_.quiet && !options_.verbose);
    Attacher attacher(artifact_, object_, confinement_, host_, progress, links_, &return_events_);
    for (const uint32_t program : order) {
      if (interrupts.is_end_requested()) break;
      console_.verbose("Attaching " + artifact_.programs[program].name);
      failures[program] =
          is_in_user_space(program) ? user_probes_->attach(program, progress) : attacher.attach(program);
    }
    shortfalls = attacher.shortfalls();
  }
  report_replacements();
  join_failures_of_entries(failures);
  for (const auto& [program, failed] : failures) TRY(report(program, failures));
  for (const auto& [program, warning] : shortfalls) {
    // The entry of a span falls short where its return does.
    if (!artifact_.programs[program].is_internal)
      console_.caveat("probe-skipped"_tag, artifact_.programs[program].location, warning);
  }
  if (options_.verbose) list_sites(failures);
  // Counted events start now, so that all the probes on one see its first occurrence.
  for (const Link& link : links_) {
    if (link.event && runs_last_first(artifact_, artifact_.programs[link.program])) {
      ioctl(link.event.get(), PERF_EVENT_IOC_ENABLE, 0);
    }
  }
  for (const uint64_t address : unwatched_) unwatch(address);
  return {};
}

// A span, or a return probe with waypoints, has failed wherever its hidden entry has.
void Probes::join_failures_of_entries(Failures& failures) const {
  for (auto& [entry, at_entry] : failures) {
    if (at_entry.empty() || !artifact_.programs[entry].is_internal) continue;
    for (auto& [index, at_return] : failures) {
      const Program& program = artifact_.programs[index];
      if (program.is_internal || program.name != artifact_.programs[entry].name) continue;
      std::erase_if(at_entry, [&, &joined = at_return](const Attacher::Failure& failure) {
        const std::optional<uint32_t> same = same_site_in(program, artifact_.sites[failure.site], artifact_);
        if (same && std::ranges::count(joined, *same, &Attacher::Failure::site) == 0)
          joined.push_back({.site = *same, .cause = failure.cause});
        return same.has_value();
      });
    }
  }
}

// A wildcard is not meant to vouch for each of its matches, so it fails only if all of them do, or if the
// fault is ours.
Result<> Probes::report(uint32_t index, const Failures& all) {
  const Program& program = artifact_.programs[index];
  const std::vector<Attacher::Failure>& failures = all.at(index);
  if (failures.empty()) return {};
  if (!program.is_internal) count_ -= failures.size();
  const auto named = std::ranges::find_if(failures, [&](const auto& failed) {
    return !artifact_.sites[failed.site].from_wildcard || failed.cause.code == EMFILE;
  });
  const Attacher::Failure& first = named != failures.end() ? *named : failures.front();
  const std::string others = failures.size() > 1 ? fmt::format(" and {} more", failures.size() - 1) : "";
  const Error error{.message = fmt::format("cannot attach {}{}: {}", artifact_.sites[first.site].name, others,
                                           first.cause.message),
                    .help = first.cause.help};
  const bool has_kin = std::ranges::any_of(all, [&](const auto& each) {
    const Program& other = artifact_.programs[each.first];
    return !other.is_internal && other.name == program.name && each.second.size() < other.sites.size();
  });
  if (named != failures.end() || !has_kin) return report_missing(artifact_, program, error, console_);
  if (artifact_.config.missing_probes != artifact::Config::Policy::kAllow) {
    console_.warning("probe-skipped"_tag, program.location, error);
  }
  return {};
}

void Probes::list_sites(const Failures& failures) const {
  for (const auto& [index, failed] : failures) {
    const Program& program = artifact_.programs[index];
    if (program.is_internal) continue;
    for (const uint32_t number : program.sites) {
      if (std::ranges::count(failed, number, &Attacher::Failure::site) != 0) continue;
      const artifact::Site& site = artifact_.sites[number];
      const bool is_in_file = traits(program.hook).is(artifact::Mechanism::kUprobe);
      console_.verbose("Site " + site.name +
                       (is_in_file ? fmt::format(" at file offset {:#x}{}", site.file_offset,
                                                 user_probes_->describe_move(site))
                                   : ""));
    }
  }
}

void Probes::follow_cpu(const host::CpuChange& change) {
  // What is attached later sees the CPUs as they are then.
  if (!is_enabled_) return;
  counters_.close(change.cpu);
  if (const Result<> opened = change.is_online ? counters_.open(change.cpu) : Result<>{}; !opened)
    console_.caveat("cannot-count"_tag, 0, opened.error());

  // A timer moves when its CPU goes. The other events are made anew when theirs comes.
  std::vector<std::pair<uint32_t, uint32_t>> sites;
  for (const Link& link : links_) {
    const bool is_on_each_cpu = traits(artifact_.programs[link.program].hook).is_on_each_cpu;
    const bool is_due = change.is_online ? is_on_each_cpu : !is_on_each_cpu && link.cpu == change.cpu;
    const std::pair site(link.program, link.site);
    if (is_due && link.event && link.cpu >= 0 && std::ranges::count(sites, site) == 0) sites.push_back(site);
  }
  const int cpu = change.is_online ? change.cpu : host_.online_cpus().front();
  Progress progress("", 0, false);
  Attacher attacher(artifact_, object_, confinement_, host_, progress, links_);
  for (const auto& [index, site] : sites) {
    const Program& program = artifact_.programs[index];
    const auto pmu =
        program.hook == Hook::kPerfEvent ? host::partial_pmu_of(artifact_.sites[site].symbol) : std::nullopt;
    if (pmu && !pmu->serves(cpu)) continue;
    const Result<> attached = attacher.attach_on_cpu(index, site, cpu);
    if (attached) {
      links_.erase(std::remove_if(links_.begin(), links_.end() - 1,
                                  [&](const Link& old) {
                                    return old.program == index && old.site == site && old.cpu == change.cpu;
                                  }),
                   links_.end() - 1);
      skips_.watch_throttling(links_.back());
      ioctl(links_.back().event.get(), PERF_EVENT_IOC_ENABLE, 0);
    } else if (attached.error().code != ENODEV) {  // or else it has gone again
      console_.caveat(
          "probe-skipped"_tag, program.location,
          {.message = fmt::format("this does not run on CPU {}: {}", cpu, attached.error().message)});
    }
  }
}

void Probes::enable() {
  is_enabled_ = true;
  skips_.start(links_);
  for (const Link& link : links_) {
    if (artifact_.programs[link.program].hook == Hook::kInterval) timekeeper_.start(link);
    if (link.event) ioctl(link.event.get(), PERF_EVENT_IOC_ENABLE, 0);
  }
}

void Probes::detach() {
  stop_counting();
  close_links();
}

void Probes::detach_for_good() {
  stop_counting();
  hand_over_slow_links();
  close_links();
}

// Uprobes are slow too, but they change the traced program's code, which has to be whole when sonde exits.
// The definitions of return events have to be gone by then as well.
void Probes::hand_over_slow_links() {
  if (!may_leave_process_) return;
  std::vector<Link> slow;
  for (Link& link : std::exchange(links_, {})) {
    const artifact::HookTraits& hook = traits(artifact_.programs[link.program].hook);
    const bool has_definition = hook.hook == Hook::kKretprobe && return_events_.is_in_use();
    (hook.is_slow_to_detach && !has_definition ? slow : links_).push_back(std::move(link));
  }
  closer_.close_in_another_process(std::move(slow));
}

void Probes::stop_counting() {
  timekeeper_.stop();
  skips_.stop(links_);
  counters_.close_everywhere();
  is_enabled_ = false;
}

void Probes::close_links() {
  std::vector<Link> closing;
  for (Link& link : std::exchange(links_, {}))
    (artifact_.programs[link.program].only_for_follow ? links_ : closing).push_back(std::move(link));
  closer_.close(std::move(closing));
  if (std::exchange(has_user_probes_, false)) closer_.close(user_probes_->detach());
}

void Probes::report_replacements() {
  if (!user_probes_) return;
  for (const auto& [tag, warning] : user_probes_->take_warnings()) console_.caveat(tag, 0, warning);
}

void Probes::stop_following() {
  if (user_probes_) user_probes_->finish();
  report_replacements();
}

void Probes::unwatch(uint64_t address) {
  unwatched_.insert(address);
  for (Link& link : links_) {
    if (artifact_.programs[link.program].hook != Hook::kWatchpoint ||
        artifact_.sites[link.site].address != address)
      continue;
    if (link.event) ioctl(link.event.get(), PERF_EVENT_IOC_DISABLE, 0);
    link.event.reset();
  }
}

}  // namespace sonde::runtime
