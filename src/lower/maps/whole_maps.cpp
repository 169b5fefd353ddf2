#include "lower/maps/whole_maps.h"

#include <linux/bpf.h>

#include <cstddef>

#include "artifact/abi.h"
#include "lower/maps/aggregate.h"
#include "lower/maps/maps.h"
#include "lower/maps/rows.h"
#include "lower/values/events.h"
#include "lower/values/storage.h"

namespace sonde::lower {
namespace {

constexpr uint32_t kHeader = sizeof(abi::RecordHeader);

// The runtime prints and clears maps later, which is too late where begin or end goes on to use the map.
// Then the program must do the action itself, and that counts as a use for the actions before it.
bool acts_at_once(Emitter& e, MapInfo& map) {
  if (!e.runs_once()) return false;
  const SourceRange call =
      e.unit.reporter.expansions.empty() ? e.range : e.unit.reporter.expansions.front().range;
  if (e.loop_depth() > 0 || map.actions_before_use.contains(call)) return touch_map(e, map, true);
  e.use_of(map).actions.push_back(call);
  return false;
}

Address generation_of(Emitter& e, const MapInfo& map) {
  return e.unit.map_state(map, offsetof(abi::MapState, generation));
}

void send_rows(Emitter& e, const MapInfo& map) {
  Rows rows(e, map);
  rows.each(true, [&](size_t table, Word key, Word value) {
    const uint32_t key_size = e.unit.module.maps[rows.table(table)].key_size;
    const uint32_t value_size = rows.plan().value_size;
    const Address record = e.slot("row", kHeader + key_size + value_size);
    copy_bytes(e, record + kHeader, Emitter::at(key), key_size);
    copy_bytes(e, record + kHeader + key_size, Emitter::at(value), value_size);
    send_record(e, {.kind = Action::Kind::kMapRow, .map = map.index, .table = static_cast<uint32_t>(table)},
                record, kHeader + key_size + value_size);
  });
}

// After zero(), the runtime would put the keys back too late for a probe that looks for them.
bool must_keep_keys_in_sight(Emitter& e, const MapInfo& map) {
  return map.is_searched && !e.runs_once() && is_typed(map);
}

// The program raises the generation itself, so no update is lost between a print and the clear after it.
void end_generation(Emitter& e, MapInfo& map, Action::Kind kind) {
  e.unit.inference.learn(map.is_cleared);
  if (!e.runs_once()) e.unit.inference.learn(map.is_cleared_live);
  const Emitter::MapUse& use = e.use_of(map);
  if (use.last_print) e.unit.artifact.actions[*use.last_print].cleared_next = true;
  const bool carries_keys = kind == Action::Kind::kZeroMap && must_keep_keys_in_sight(e, map);
  if (carries_keys && e.may_have_interrupts_off()) e.unit.inference.learn(map.fills_in_bursts);
  const auto end = [&] {
    const Word ended = e.fetch_add(generation_of(e, map), 1);
    send_numbers(e,
                 {.kind = carries_keys ? Action::Kind::kClearMap : kind,
                  .map = map.index,
                  .after_print = use.last_print.has_value()},
                 {ended});
    if (carries_keys) Rows(e, map).carry_keys(ended);
  };
  // What could not be printed joins the next interval. No probe can tell, since none looks at the map.
  e.when(use.is_print_lost ? e.equal(e.load(*use.is_print_lost), 0) : Word(1), end);
}

}  // namespace

void print_map(Emitter& e, MapInfo& map, Word top, Word divisor) {
  const bool at_once = acts_at_once(e, map);
  if (at_once) send_rows(e, map);
  const auto action = static_cast<uint32_t>(e.unit.artifact.actions.size());
  const Word is_lost = send_numbers(
      e, {.kind = at_once ? Action::Kind::kPrintRows : Action::Kind::kPrintMap, .map = map.index},
      {e.load(generation_of(e, map)), top, divisor});
  if (at_once) return;
  Emitter::MapUse& use = e.use_of(map);
  use.last_print = action;
  if (e.runs_once() || !map.is_cleared_live || map.is_read || map.is_searched) return;
  if (!use.is_print_lost) use.is_print_lost = e.flag_slot("print_lost");
  e.store(*use.is_print_lost, is_lost);
}

void clear_map(Emitter& e, MapInfo& map) {
  if (!acts_at_once(e, map)) {
    end_generation(e, map, Action::Kind::kClearMap);
    return;
  }
  // Deleting the rows makes room at once. The generation ends all the same, and with it whatever the runtime
  // holds of it.
  e.unit.inference.learn(map.is_cleared);
  Rows rows(e, map);
  rows.each(true, [&](size_t table, Word key, Word) {
    e.helper(BPF_FUNC_map_delete_elem, {e.map(rows.table(table)), key});
  });
  e.atomic(mir::Op::kAtomicAdd, generation_of(e, map), 1);
}

void zero_map(Emitter& e, MapInfo& map) {
  // With no print to wait for, a map whose keys probes look at is zeroed where it is.
  const bool stays = must_keep_keys_in_sight(e, map) && !e.use_of(map).last_print;
  if (!stays && !acts_at_once(e, map)) {
    end_generation(e, map, Action::Kind::kZeroMap);
    return;
  }
  Rows rows(e, map);
  rows.each(true,
            [&](size_t, Word, Word value) { zero_bytes(e, Emitter::at(value), rows.plan().value_size); });
  send_numbers(e, {.kind = Action::Kind::kZeroedRows, .map = map.index}, {e.load(generation_of(e, map))});
}

Word map_length(Emitter& e, MapInfo& map) {
  look_into(e, map);
  const Address length = e.word_slot("length", 0);
  if (touch_map(e, map, true)) {
    Rows(e, map).each(false, [&](size_t, Word, Word) { e.store(length, e.add(e.load(length), 1)); });
  }
  return e.load(length);
}

void for_each_entry(Emitter& e, MapInfo& map, Address stopped,
                    const std::function<void(const Value&)>& body) {
  look_into(e, map);
  const Type key_type = e.unit.inference.read(map.key);
  const Type value_type = map_value_type(e, map);
  if (!touch_map(e, map, true) || key_type->is(Kind::kUnknown) || value_type->is(Kind::kUnknown)) {
    e.loop(0, [&](Word) { body(e.unknown()); });
    return;
  }
  Rows rows(e, map);
  for (size_t table = 0; table < rows.plan().keys.size(); ++table) {
    e.when(table == 0 ? Word(1) : e.equal(e.bit_or(e.load(stopped), e.is_leaving()), 0), [&] {
      rows.each_in(table, false, [&](size_t, Word key, Word row) {
        const Value stored_key =
            load_value(e, Emitter::at(key, sizeof(abi::KeyTag)), rows.plan().keys[table]);
        const Value value = map.columns.empty() ? load_value(e, Emitter::at(row), value_type)
                                                : read_row(e, rows, Emitter::at(row));
        Value entry = make_tuple(e, {stored_key, value});
        entry.type = e.types.tuple({key_type, value_type});
        body(entry);
      });
    });
  }
}

}  // namespace sonde::lower
