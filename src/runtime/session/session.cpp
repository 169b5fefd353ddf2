#include "runtime/session/session.h"

#include <algorithm>
#include <numeric>

#include "base/clock.h"
#include "output/metrics/totals.h"
#include "runtime/collect/print_map.h"
#include "runtime/process/follow.h"
#include "runtime/session/iterator.h"

namespace sonde::runtime {
namespace {

using artifact::Hook;

// With --follow, the programs themselves tell the descendants from the rest of the machine.
Confinement confinement_for(const Options& options, const Child* child) {
  if (options.follow) return {};
  if (child != nullptr) return {.user_probes = child->pid(), .watchpoints = child->pid()};
  return {.user_probes = options.pid};
}

bool has_events_on_cpus(const artifact::Artifact& artifact) {
  const auto samples = [](const artifact::Program& each) {
    return traits(each.hook).is(artifact::Mechanism::kSampling);
  };
  return artifact.uses_user_symbols || !artifact.perf_counters.empty() ||
         std::ranges::any_of(artifact.programs, samples) ||
         std::ranges::count(artifact.actions, artifact::Action::Kind::kPacket, &artifact::Action::kind) != 0;
}

}  // namespace

Session::Session(const RunContext& context, const Object& object, Ring ring)
    : context_(context),
      object_(object),
      ring_(std::move(ring)),
      barrier_(object.state(), object.sleepers()),
      maps_(context.artifact, object, ring_, barrier_, context.names.stacks(),
            std::bind_front(print_requested_map, std::cref(context))),
      probes_(context.artifact, context.options, object, confinement_for(context.options, context.child),
              context.host, context.console, context.may_leave_process),
      reader_(context, object, ring_, maps_, probes_),
      garbage_collector_(context.names.symbolizer(), context.names.stacks(), ring_),
      maps_by_name_(context.artifact.maps.size()),
      begins_paused_(context.options.paused) {
  std::iota(maps_by_name_.begin(), maps_by_name_.end(), 0);
  std::ranges::sort(maps_by_name_, {},
                    [&](uint32_t map) -> const std::string& { return context.artifact.maps[map].name; });
  context.interrupts.set_running_flag(&object.state().running);
  if (has_events_on_cpus(context.artifact)) cpus_.emplace();
}

Session::~Session() { context_.interrupts.set_running_flag(nullptr); }

bool Session::is_over() const {
  return context_.interrupts.is_end_requested() || shared(object_.state().exiting).load() != 0;
}

Result<> Session::attach() {
  TRY(reader_.open_packets());
  return probes_.attach(context_.interrupts);
}

// exit() in a begin or end probe skips the later ones.
bool Session::is_due(size_t program, Hook hook) const {
  return context_.artifact.programs[program].hook == hook && object_.use(program) != Use::kUnused &&
         object_.state().exiting == 0;
}

Result<> Session::begin(std::function<void()> announce) {
  const auto announce_once = [&] {
    if (announce) std::exchange(announce, nullptr)();
  };
  object_.state().start_time = now(CLOCK_BOOTTIME);
  // A begin probe that blocks before the others are live must not hang a run with --for either.
  reader_.hurry_at(after(now(), context_.options.duration_ns));
  if (context_.options.follow && context_.child != nullptr) {
    follow_process(object_.followed(), context_.child->pid());
  } else if (context_.options.follow) {
    follow_tree(object_.followed(), context_.options.pid);
  }
  for (size_t i = 0; i < context_.artifact.programs.size(); ++i) {
    if (is_due(i, Hook::kBegin)) TRY(reader_.run_begin(i, announce_once));
  }

  const bool goes_on = !is_over();
  if (goes_on && begins_paused_) {
    probes_.detach();
    probes_.wait_until_detached();
  }
  if (goes_on && context_.child != nullptr) context_.child->wake();
  if (goes_on && !begins_paused_) TRY(go_live());
  began_at_ = now();
  end_time_ = after(began_at_, context_.options.duration_ns);
  reader_.hurry_at(end_time_);
  announce_once();
  // What begin has printed comes before anything that the child prints.
  TRY(reader_.read_all());
  context_.sink.idle();
  if (goes_on && context_.child != nullptr) context_.child->release();
  return {};
}

Result<> Session::go_live() {
  abi::State& state = object_.state();
  live_ = true;
  maps_.set_concurrent(true);
  barrier_.set_needed(probes_.is_any_attached());
  shared(state.running).store(1);
  // The end may have come since the caller looked, and the store has then undone its stop.
  if (is_over() || is_time_up()) context_.interrupts.stop_probes();
  probes_.enable();
  return visit_waits(context_.artifact, probes_.links(), Hook::kWaitsAtStart);
}

Result<> Session::halt() {
  const Result<> stopped = stop_programs();
  probes_.detach_for_good();
  TRY(wait_for_programs());
  return stopped;
}

Result<> Session::stop_programs() {
  context_.interrupts.stop_probes();
  if (!std::exchange(live_, false)) return {};
  unwound_calls_.find_suspects();
  return visit_waits(context_.artifact, probes_.links(), Hook::kWaitsAtStop);
}

Result<> Session::wait_for_programs() {
  TRY(barrier_.wait());
  barrier_.set_needed(false);
  unwound_calls_.count_suspects();
  return {};
}

Result<> Session::deliver_signals() {
  if (began_at_ == 0) return {};  // they are kept until the probes are live
  std::map<uint64_t, uint32_t> arrivals;
  for (size_t i = 0; i < context_.artifact.programs.size(); ++i) {
    const artifact::Program& program = context_.artifact.programs[i];
    if (program.hook != Hook::kSignal || object_.use(i) == Use::kUnused) continue;
    const uint64_t number = context_.artifact.sites[program.sites.front()].signal;
    if (!arrivals.contains(number))
      arrivals[number] = context_.interrupts.take_signal(static_cast<int>(number));
    for (uint32_t left = arrivals[number]; left > 0 && live_ && !is_over(); --left) TRY(object_.run(i));
  }
  return {};
}

Result<> Session::follow_cpus() {
  if (!cpus_) return {};
  for (const host::CpuChange& change : cpus_->take_changes()) {
    context_.console.verbose(
        fmt::format("CPU {} is {}", change.cpu, change.is_online ? "online" : "offline"));
    if (change.is_online) {
      context_.names.symbolizer().add_cpu(change.cpu);
      TRY(reader_.open_packets_on(change.cpu));
    }
    probes_.follow_cpu(change);
  }
  return {};
}

Result<> Session::print_interval() {
  const std::map<uint32_t, output::Snapshot> taken = TRY(maps_.take_aggregations());
  // This comes first, because a scrape can come while the printing is blocked.
  if (!context_.options.metrics_address.empty()) {
    for (const auto& [map, rows] : taken) add_to_past_intervals(map, rows);
  }
  context_.sink.begin_interval();
  for (const uint32_t map : maps_by_name_) {
    if (const auto rows = taken.find(map); rows != taken.end()) print_map(context_, rows->second);
  }
  context_.sink.end_interval();
  return {};
}

void Session::add_to_past_intervals(uint32_t map, const output::Snapshot& rows) {
  output::Snapshot& totals = past_intervals_.try_emplace(map, rows.map()).first->second;
  output::add_interval(totals, rows);
  if (totals.size() <= output::kMostTotals) return;
  output::ValuePrinter values(context_.artifact, context_.names);
  if (const size_t forgotten = output::trim_totals(totals, values); forgotten != 0)
    forgotten_rows_[map] += forgotten;
}

Result<> Session::collect_garbage() {
  return garbage_collector_.sweep_if_due([this](const output::ValueVisitor& keep) -> Result<> {
    for (uint32_t map = 0; map < context_.artifact.maps.size(); ++map) {
      if (has_user_addresses(context_.artifact.maps[map])) TRY(maps_.visit_values(map, keep));
    }
    for (const auto& [map, rows] : past_intervals_) {
      if (has_user_addresses(rows.map())) rows.visit_values(keep);
    }
    context_.sink.visit_kept_values(keep);
    return {};
  });
}

Result<> Session::end() {
  TRY(halt());
  probes_.stop_following();
  TRY(reader_.read_all());
  maps_.set_concurrent(false);
  TRY(maps_.put_stacks_back());
  reader_.expect_end_probes();
  object_.state().exiting = 0;
  for (size_t i = 0; i < context_.artifact.programs.size(); ++i) {
    if (is_due(i, Hook::kEnd)) TRY(reader_.run(i));
  }
  context_.sink.begin_exit_maps();
  const bool prints_maps =
      context_.artifact.config.print_maps_on_exit && context_.options.mode == Options::Mode::kTrace;
  for (const uint32_t map : maps_by_name_) {
    // The last, partial interval of --every is part of the total whatever the script says.
    const bool is_periodic = context_.options.every_ns != 0 && context_.artifact.maps[map].is_result();
    if (prints_maps || is_periodic) print_map(context_, TRY(maps_.read(map)));
  }
  reader_.warn_with_counts();
  return {};
}

Result<> Session::start() {
  if (live_) return {};
  if (is_over() || is_time_up()) return failure("the trace is ending");
  begins_paused_ = false;
  if (began_at_ == 0) return {};
  if (!probes_.attach(context_.interrupts))
    return failure("the probes could not be attached; the tracer's standard error says why");
  shared(object_.state().epoch).fetch_add(1);
  return go_live();
}

Result<> Session::stop() {
  begins_paused_ = true;
  if (!live_) return {};
  const Result<> stopped = stop_programs();
  probes_.detach();
  TRY(wait_for_programs());
  probes_.wait_until_detached();
  return stopped;
}

Result<> Session::reset() {
  TRY(maps_.take_aggregations());
  past_intervals_.clear();
  return {};
}

Controls::Status Session::status() {
  return {.running = live_,
          .probes = probes_.count(),
          .uptime_ns = now(CLOCK_BOOTTIME) - object_.state().start_time};
}

std::vector<output::Loss> Session::losses() {
  std::vector<output::Loss> all = reader_.losses();
  for (const std::vector<output::Loss>& more : {probes_.losses(), maps_.losses(), unwound_calls_.losses()}) {
    all.insert(all.end(), more.begin(), more.end());
  }
  if (const uint64_t count = context_.names.stacks().cut_count(); count != 0)
    all.push_back(
        {.cause = std::string(output::cause_name(artifact::LossCounter::Cause::kStackCut)), .count = count});
  for (const auto& [map, count] : forgotten_rows_) {
    all.push_back({.cause = "metrics_full",
                   .probe = "--metrics",
                   .detail = context_.artifact.maps[map].name,
                   .count = count});
  }
  return merge_losses(all);
}

Result<output::Snapshot> Session::snapshot(uint32_t map, Extent extent) {
  output::Snapshot rows = TRY(maps_.read(map));
  const auto past = past_intervals_.find(map);
  if (extent == Extent::kCurrent || past == past_intervals_.end()) return rows;
  output::Snapshot all = past->second;
  output::add_interval(all, rows);
  return all;
}

}  // namespace sonde::runtime
