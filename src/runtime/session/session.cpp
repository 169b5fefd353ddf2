#include "runtime/session/session.h"

#include <algorithm>
#include <numeric>

#include "base/clock.h"
#include "runtime/process/follow.h"
#include "runtime/signals.h"

namespace sonde::runtime {
namespace {

using artifact::Hook;

// With --follow, the programs themselves tell the descendants from the rest of the machine.
Confinement confinement_for(const Options& options, const Child* child) {
  if (options.follow) return {};
  if (child != nullptr) return {.user_probes = child->pid(), .watchpoints = child->pid()};
  return {.user_probes = options.pid};
}

}  // namespace

Session::Session(const artifact::Artifact& artifact, const Options& options, const Object& object, Ring ring,
                 Child* child, host::Host& host, Outlet outlet)
    : artifact_(artifact),
      options_(options),
      object_(object),
      child_(child),
      host_(host),
      outlet_(outlet),
      barrier_(object.state()),
      probes_(artifact, options, object, confinement_for(options, child), host, outlet.console),
      reader_(artifact, options, object, std::move(ring), barrier_, probes_, outlet),
      garbage_collector_(outlet.symbolizer, outlet.stacks, reader_.ring()),
      maps_by_name_(artifact.maps.size()) {
  std::iota(maps_by_name_.begin(), maps_by_name_.end(), 0);
  std::ranges::sort(maps_by_name_, {},
                    [&](uint32_t map) -> const std::string& { return artifact.maps[map].name; });
  Signals::zero_on_ending(&object.state().running);
}

Session::~Session() { Signals::zero_on_ending(nullptr); }

bool Session::is_over() const { return Signals::ending() || shared(object_.state().exiting).load() != 0; }

Result<> Session::attach() {
  TRY(reader_.open_packets(host_));
  return probes_.attach();
}

// exit() in a begin or end probe skips the later ones.
bool Session::is_due(size_t program, Hook hook) const {
  return artifact_.programs[program].hook == hook && object_.use(program) != Use::kUnused &&
         object_.state().exiting == 0;
}

Result<> Session::begin(std::function<void()> announce) {
  const auto announce_once = [&] {
    if (announce) std::exchange(announce, nullptr)();
  };
  object_.state().start_time = now(CLOCK_BOOTTIME);
  if (options_.follow && child_ != nullptr) follow_process(object_.followed(), child_->pid());
  for (size_t i = 0; i < artifact_.programs.size(); ++i) {
    if (is_due(i, Hook::kBegin)) TRY(reader_.run_begin(i, announce_once));
  }

  const bool goes_on = !is_over();
  if (goes_on && options_.paused) {
    probes_.detach();
    probes_.wait_until_detached();
  }
  if (goes_on && child_ != nullptr) child_->wake();
  if (goes_on && !options_.paused) go_live();
  announce_once();
  // What begin has printed comes before anything that the child prints.
  TRY(reader_.read_all());
  outlet_.sink.idle();
  if (goes_on && child_ != nullptr) child_->release();
  return {};
}

void Session::go_live() {
  abi::State& state = object_.state();
  const pid_t root = child_ != nullptr ? child_->pid() : options_.pid;
  const bool may_have_forked = options_.follow && (child_ == nullptr || state.epoch != 0);
  if (may_have_forked) follow_tree(object_.followed(), root);
  live_ = true;
  reader_.maps().set_concurrent(true);
  barrier_.set_needed(!probes_.links().empty());
  shared(state.running).store(1);
  // Again, for the processes that were forked before the programs began to watch.
  if (may_have_forked) follow_tree(object_.followed(), root);
  probes_.enable();
}

// The links close meanwhile: results need not wait for that.
Result<> Session::halt() {
  shared(object_.state().running).store(0);
  live_ = false;
  probes_.detach();
  TRY(barrier_.wait());
  barrier_.set_needed(false);
  TRY(reader_.read_all());
  reader_.maps().set_concurrent(false);
  return {};
}

Result<> Session::deliver_signals() {
  std::map<uint64_t, uint32_t> arrivals;
  for (size_t i = 0; i < artifact_.programs.size(); ++i) {
    const artifact::Program& program = artifact_.programs[i];
    if (program.hook != Hook::kSignal || object_.use(i) == Use::kUnused) continue;
    const uint64_t number = artifact_.sites[program.sites.front()].signal;
    if (!arrivals.contains(number)) arrivals[number] = Signals::take(static_cast<int>(number));
    for (uint32_t left = arrivals[number]; left > 0 && live_ && !is_over(); --left) TRY(object_.run(i));
  }
  return {};
}

Result<> Session::print_interval() {
  const std::map<uint32_t, output::Snapshot> taken = TRY(reader_.maps().take_aggregations());
  for (const uint32_t map : maps_by_name_) {
    const auto rows = taken.find(map);
    if (rows == taken.end()) continue;
    reader_.print(rows->second, 0, 0);
    if (options_.metrics_address.empty()) continue;
    past_intervals_.try_emplace(map, artifact_.maps[map]).first->second.merge(rows->second);
  }
  outlet_.sink.end_interval();
  return {};
}

Result<> Session::sweep() {
  return garbage_collector_.sweep_if_due([this](const output::ValueVisitor& keep) -> Result<> {
    for (uint32_t map = 0; map < artifact_.maps.size(); ++map) {
      if (has_user_addresses(artifact_.maps[map])) TRY(reader_.maps().visit_values(map, keep));
    }
    for (const auto& [map, rows] : past_intervals_) {
      if (has_user_addresses(rows.map())) rows.visit_values(keep);
    }
    outlet_.sink.visit_kept_values(keep);
    return {};
  });
}

Result<> Session::end() {
  TRY(halt());
  object_.state().exiting = 0;
  for (size_t i = 0; i < artifact_.programs.size(); ++i) {
    if (is_due(i, Hook::kEnd)) TRY(reader_.run(i));
  }
  outlet_.sink.begin_exit_maps();
  const bool prints_maps = artifact_.config.print_maps_on_exit && options_.mode == Options::Mode::kTrace;
  for (const uint32_t map : maps_by_name_) {
    // The last, partial interval of --every is part of the total whatever the script says.
    const bool is_periodic = options_.every_ns != 0 && is_aggregation(artifact_.maps[map]);
    if (prints_maps || is_periodic) reader_.print(TRY(reader_.maps().read(map)), 0, 0);
  }
  reader_.warn_with_counts();
  return {};
}

Result<> Session::start() {
  if (live_) return {};
  if (is_over()) return failure("the trace is ending");
  if (!probes_.attach())
    return failure("the probes could not be attached; the tracer's standard error says why");
  shared(object_.state().epoch).fetch_add(1);
  go_live();
  return {};
}

Result<> Session::stop() {
  if (!live_) return {};
  TRY(halt());
  probes_.wait_until_detached();
  return {};
}

Result<> Session::reset() {
  TRY(reader_.maps().take_aggregations());
  past_intervals_.clear();
  return {};
}

Controls::Status Session::status() {
  return {.running = live_,
          .probes = probes_.count(),
          .uptime_ns = now(CLOCK_BOOTTIME) - object_.state().start_time};
}

Result<output::Snapshot> Session::snapshot(uint32_t map, Extent extent) {
  output::Snapshot rows = TRY(reader_.maps().read(map));
  const auto past = past_intervals_.find(map);
  if (extent == Extent::kCurrent || past == past_intervals_.end()) return rows;
  output::Snapshot all = past->second;
  all.merge(rows);
  return all;
}

}  // namespace sonde::runtime
