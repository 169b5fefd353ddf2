#include "runtime/collect/map_store.h"

#include <algorithm>

#include "base/bytes.h"

namespace sonde::runtime {
namespace {

// Each copy of a stack makes a row of its own. Those rows are moved out of the kernel when this many
// have gathered, or sooner for a small map.
constexpr uint64_t kSamplesPerMove = 4096;

}  // namespace

MapStore::MapStore(const artifact::Artifact& artifact, const Object& object, const Ring& ring,
                   Barrier& barrier, StackTable& stacks, Printer print)
    : artifact_(artifact),
      object_(object),
      ring_(ring),
      barrier_(barrier),
      stacks_(stacks),
      print_(std::move(print)) {
  entries_.reserve(artifact.maps.size());
  for (size_t i = 0; i < artifact.maps.size(); ++i) {
    entries_.push_back(
        {.rows = Generations(artifact.maps[i], i, object, stacks, [this] { read_pending_samples(); })});
  }
}

// A row can be in its map while its sample still waits in the ring, behind the record at hand.
void MapStore::read_pending_samples() {
  ring_.look_ahead([this](std::string_view record) {
    const uint32_t action = read_as<abi::RecordHeader>(record).action;
    if (record.size() >= sizeof(abi::RecordHeader) && action < artifact_.actions.size() &&
        traits(artifact_.actions[action].kind).describes_stacks) {
      stacks_.add(artifact_.actions[action], record.substr(sizeof(abi::RecordHeader)));
    }
  });
}

// One wait serves every map, and every record that is in the ring by now.
Result<> MapStore::settle() {
  const uint64_t position = ring_.produced();
  std::vector<uint64_t> generations;
  generations.reserve(entries_.size());
  for (const Entry& entry : entries_) generations.push_back(entry.rows.current());
  TRY(barrier_.wait());
  finished_up_to_ = position;
  for (size_t i = 0; i < entries_.size(); ++i) {
    Entry& entry = entries_[i];
    if (std::exchange(entry.settled_before, generations[i]) == generations[i]) continue;
    entry.expiries.push_back({.generations_before = generations[i], .ring_position = ring_.produced()});
  }
  return {};
}

// Moves all rows of a generation that has ended into entry.rows.taken(generation).
Result<> MapStore::take(Entry& entry, uint64_t generation) {
  const bool is_first = entry.printed_by.try_emplace(generation).second;
  if (entry.rows.is_direct()) {
    // A late update stays in the cells and counts for the next generation, so there is nothing to wait for.
    if (is_first) entry.rows.take_direct(generation);
    return {};
  }
  if (generation >= entry.settled_before) TRY(settle());
  return entry.rows.take_before(entry.settled_before);
}

Result<> MapStore::print(uint32_t action, const PrintRequest& request) {
  const artifact::Action& what = artifact_.actions[action];
  Entry& entry = entries_[what.map];
  const auto has_ended = [&] { return entry.rows.current() > request.generation; };
  if (what.cleared_next && !has_ended() && ring_.consumed() > finished_up_to_) TRY(settle());
  if (!has_ended() ||
      (entry.rows.is_direct() && !what.cleared_next && !entry.printed_by.contains(request.generation))) {
    print_(TRY(entry.rows.read(request.generation)), request.top, request.divisor);
    return {};
  }

  TRY(take(entry, request.generation));
  std::vector<uint32_t>& printed_by = entry.printed_by[request.generation];
  // This action has printed this generation already, so this is a late print: see the header.
  if (what.cleared_next && are_concurrent_ && std::ranges::find(printed_by, action) != printed_by.end()) {
    entry.late_prints.push_back({.action = action, .request = request});
    return {};
  }
  if (what.cleared_next) printed_by.push_back(action);
  print_(entry.rows.taken(request.generation), request.top, request.divisor);
  return {};
}

Result<> MapStore::clear(uint32_t action, uint64_t generation) {
  const artifact::Action& what = artifact_.actions[action];
  Entry& entry = entries_[what.map];
  TRY(take(entry, generation));
  std::vector<uint32_t>& printed_by = entry.printed_by[generation];
  if (what.after_print && printed_by.empty() && !entry.late_prints.empty()) {
    const LatePrint late_print = entry.late_prints.front();
    entry.late_prints.pop_front();
    printed_by.push_back(late_print.action);
    print_(entry.rows.taken(generation), late_print.request.top, late_print.request.divisor);
  }
  if (what.kind == artifact::Action::Kind::kZeroMap) entry.keys_lost += entry.rows.carry_keys(generation);
  return {};
}

void MapStore::note_zeroed_rows(uint32_t action, uint64_t generation) {
  entries_[artifact_.actions[action].map].rows.note_zeroed(generation);
}

void MapStore::add_sent_row(uint32_t action, std::string_view row) {
  const artifact::Action& what = artifact_.actions[action];
  const artifact::Map& map = artifact_.maps[what.map];
  const size_t key_size = row_key_size(map.tables[what.table]);
  std::string whole(row);
  whole.resize(key_size + map.value_size);
  std::optional<output::Snapshot>& sent = entries_[what.map].sent;
  if (!sent) sent.emplace(map);
  sent->add_row(what.table, std::string_view(whole).substr(0, key_size),
                std::string_view(whole).substr(key_size));
}

void MapStore::print_sent_rows(uint32_t action, const PrintRequest& request) {
  const uint32_t map = artifact_.actions[action].map;
  Entry& entry = entries_[map];
  output::Snapshot rows =
      std::exchange(entry.sent, std::nullopt).value_or(output::Snapshot(artifact_.maps[map]));
  entry.rows.complete(request.generation, rows);
  print_(rows, request.top, request.divisor);
}

Result<output::Snapshot> MapStore::read(uint32_t map) {
  Generations& rows = entries_[map].rows;
  return rows.read(rows.current());
}

Result<std::map<uint32_t, output::Snapshot>> MapStore::take_aggregations() {
  std::map<uint32_t, uint64_t> ended;
  for (uint32_t i = 0; i < entries_.size(); ++i) {
    if (artifact_.maps[i].is_result()) ended[i] = entries_[i].rows.raise();
  }
  std::map<uint32_t, output::Snapshot> taken;
  // Direct maps first: they go on counting while the others wait, and all should end at one moment.
  for (const bool direct : {true, false}) {
    for (const auto& [map, generation] : ended) {
      if (entries_[map].rows.is_direct() != direct) continue;
      TRY(take(entries_[map], generation));
      taken.emplace(map, entries_[map].rows.taken(generation));
    }
  }
  return taken;
}

Result<> MapStore::put_stacks_back() {
  if (!artifact_.compares_stacks || object_.state().last_sample_id == 0) return {};
  for (Entry& entry : entries_) entry.keys_lost += TRY(entry.rows.put_stacks_back());
  return {};
}

Result<> MapStore::visit_values(uint32_t map, const output::ValueVisitor& visit) const {
  const Entry& entry = entries_[map];
  if (entry.sent) entry.sent->visit_values(visit);
  return entry.rows.visit_values(visit);
}

Result<> MapStore::tidy(Entry& entry) {
  while (!entry.expiries.empty() && entry.expiries.front().ring_position <= ring_.consumed()) {
    const uint64_t end = entry.expiries.front().generations_before;
    entry.expiries.pop_front();
    // These generations have been taken already, unless the record of a clear was lost.
    if (!entry.rows.is_direct()) {
      TRY(entry.rows.take_before(end));
    } else if (!entry.printed_by.contains(end - 1)) {
      entry.rows.take_direct(end - 1);
    }
    entry.rows.drop_before(end);
    entry.printed_by.erase(entry.printed_by.begin(), entry.printed_by.lower_bound(end));
    if (entry.rows.current() == end) entry.late_prints.clear();
  }
  return {};
}

Result<> MapStore::tidy() {
  // Clearing a direct map needs no wait, but dropping its old rows does. This many clears share one wait.
  constexpr uint64_t kDirectBacklog = 64;
  const bool is_due = std::ranges::any_of(entries_, [&](const Entry& entry) {
    const uint64_t current = entry.rows.current();
    if (!entry.expiries.empty() || current == entry.settled_before) return false;
    if (entry.rows.is_direct() && current - entry.settled_before >= kDirectBacklog) return true;
    return !entry.printed_by.contains(current - 1) && ring_.consumed() == ring_.produced();
  });
  if (is_due) TRY(settle());
  for (Entry& entry : entries_) TRY(tidy(entry));
  return move_sampled_rows();
}

Result<> MapStore::move_sampled_rows() {
  const uint64_t last = shared(object_.state().last_sample_id).load();
  if (last == moved_samples_) return {};
  uint64_t threshold = kSamplesPerMove;
  for (const Entry& entry : entries_) {
    if (entry.rows.has_samples()) threshold = std::min<uint64_t>(threshold, entry.rows.map().capacity / 4);
  }
  if (last - moved_samples_ < threshold || ring_.consumed() < moved_at_) return {};

  TRY(settle());
  std::unordered_set<uint64_t> still_used;
  for (Entry& entry : entries_) {
    // A script that looks for such a row again must find it.
    if (entry.rows.has_samples())
      TRY(entry.rows.take_sampled(artifact_.compares_stacks ? 0 : last, still_used));
  }
  stacks_.forget_samples(std::exchange(moved_samples_, last), still_used);
  moved_at_ = ring_.produced();
  return {};
}

std::vector<output::Loss> MapStore::losses() const {
  std::vector<output::Loss> losses;
  for (const Entry& entry : entries_) {
    if (entry.keys_lost == 0) continue;
    losses.push_back({.cause = std::string(output::cause_name(artifact::LossCounter::Cause::kMapFull)),
                      .probe = artifact_.compares_stacks ? "" : "zero()",
                      .detail = entry.rows.map().name,
                      .count = entry.keys_lost});
  }
  return losses;
}

}  // namespace sonde::runtime
