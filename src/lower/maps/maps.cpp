#include "lower/maps/maps.h"

#include <algorithm>
#include <array>

#include "lower/maps/aggregate.h"
#include "lower/maps/rows.h"
#include "lower/values/rvalue.h"
#include "lower/values/storage.h"

namespace sonde::lower {
namespace {

using artifact::Column;
using artifact::Hook;

// The kernel keeps a few rows ready on each CPU, and cannot refill them while interrupts are off.
constexpr uint32_t kReadySmallRows = 4;
constexpr uint32_t kLargestSmallRow = 192;

bool may_have_interrupts_off(const Emitter& e) {
  const bool is_syscall = e.has_hook(Hook::kTracepoint) && e.first_site().target == "syscalls";
  return e.hook().may_have_interrupts_off && !is_syscall;
}

void note_inserts(Emitter& e, MapInfo& map, const MapPlan& plan) {
  if (!may_have_interrupts_off(e) || plan.is_direct) return;
  uint32_t& inserts = e.map_uses[map.index].inserts;
  inserts +=
      1 + std::ranges::count_if(plan.columns, [](const Column& column) { return column.first_page != 0; });
  const bool is_small = plan.value_size + plan.keys[0]->size <= kLargestSmallRow;
  if (e.loop_depth > 0 || inserts > (is_small ? kReadySmallRows : 1))
    e.unit.inference.learn(map.fills_in_bursts);
}

bool use_key(Emitter& e, MapInfo& map, const OptionalKey& key) {
  if (!map.has_key) {
    map.has_key = key.has_value();
    map.key.first_use = e.range;
    e.unit.inference.note_change();
  }
  if (*map.has_key != key.has_value()) {
    e.error("map-key-mismatch"_tag,
            fmt::format("{} is used {} a key here", map.name, key ? "with" : "without"))
        .note(map.key.first_use, fmt::format("and {} one here", key ? "without" : "with"))
        .help("a map either always has a key or never: use two maps, or give every use a key");
    return false;
  }
  return !key || widen_for(e, map.key, *key, "a key of " + map.name);
}

void note_write(Emitter& e, MapInfo& map) {
  if (!map.is_written) map.first_write = e.range;
  e.unit.inference.learn(map.is_written);
}

std::string describe_columns(const std::vector<Column>& columns) {
  static constexpr std::array kNames = {"count", "sum",  "avg",   "stats",     "min",
                                        "max",   "hist", "lhist", "quantiles", "tseries"};
  if (columns.empty()) return "plain values";
  std::string text;
  for (const Column& column : columns) {
    text += fmt::format("{}{}{}{}()", text.empty() ? "" : ", ", column.name, column.name.empty() ? "" : "=",
                        kNames.at(static_cast<size_t>(column.kind)));
  }
  return columns[0].name.empty() ? text : "(" + text + ")";
}

bool use_columns(Emitter& e, MapInfo& map, const std::vector<Column>& columns) {
  const bool is_first = !map.is_written;
  note_write(e, map);
  if (is_first) map.columns = columns;
  const auto same_but_for_sign = [](Column a, const Column& b) {
    a.is_signed = b.is_signed;
    return a == b;
  };
  if (!std::ranges::equal(map.columns, columns, same_but_for_sign)) {
    const std::string here = describe_columns(columns);
    const std::string before = describe_columns(map.columns);
    e.error("map-kind-mismatch"_tag,
            here == before ? fmt::format("{} is given {} with other parameters here", map.name, here)
                           : fmt::format("{} holds {}, and cannot also hold {}", map.name, before, here))
        .note(map.first_write, "its first assignment is here")
        .help("use a map for each, or one record such as `@m = (calls=count(), bytes=sum($n))`");
    return false;
  }
  for (size_t i = 0; i < columns.size(); ++i) {
    if (columns[i].is_signed) e.unit.inference.learn(map.columns[i].is_signed);
  }
  return true;
}

bool collect_columns(Emitter& e, const Value& value, std::vector<Column>& columns,
                     std::vector<Word>& inputs) {
  const std::vector<Value> parts = value.is(Form::kAggregate) ? std::vector{value} : value.parts;
  for (size_t i = 0; i < parts.size(); ++i) {
    if (!parts[i].is(Form::kAggregate) || value.is(Kind::kTuple)) {
      e.error("mixed-aggregations"_tag,
              "several aggregations in one map need a name each, and nothing beside them")
          .help("write a record such as `(calls=count(), bytes=sum($n))`");
      return false;
    }
    columns.push_back(*parts[i].column);
    if (value.is(Kind::kRecord)) columns.back().name = value.type->fields()[i].name;
    inputs.push_back(parts[i].word);
  }
  return true;
}

void aggregate_into(Emitter& e, MapInfo& map, const OptionalKey& key, const Value& value) {
  std::vector<Column> columns;
  std::vector<Word> inputs;
  if (!collect_columns(e, value, columns, inputs)) {
    e.unit.inference.learn(map.may_be_written);
    return;
  }
  if (!use_columns(e, map, columns) || !use_key(e, map, key) || !touch_map(e, map, false)) return;
  Rows rows(e, map);
  if (rows.plan().is_direct) {
    update_direct(e, rows, inputs[0]);
    return;
  }
  note_inserts(e, map, rows.plan());
  rows.with_key(key, [&](Rows::Key laid_out) { update_row(e, rows, laid_out, inputs); });
}

Value row_value(Emitter& e, const MapInfo& map, const MapPlan& plan, Word row) {
  return map.columns.empty() ? load_value(e, Emitter::at(row), map.value.type)
                             : read_row(e, plan, Emitter::at(row));
}

}  // namespace

bool widen_for(Emitter& e, Inferred& target, const Value& value, const std::string& what) {
  if (value.is_unknown()) return false;
  if (e.unit.inference.widen(target, value.type, e.range)) {
    if (value.origin != nullptr && value.origin != &target) value.origin->copied_to.insert(&target);
    return true;
  }
  const bool lacks_str = target.type->is(Kind::kString) != value.is(Kind::kString) &&
                         (target.type->is(Kind::kPointer) || value.is(Kind::kPointer));
  e.error("type-mismatch"_tag, fmt::format("{} has the type {}, and cannot be {} too", what,
                                           describe(target.type), describe(value.type)))
      .note(target.first_use,
            fmt::format(fmt::runtime(target.first_use.file == 0
                                         ? "it is read before anything gives it a type, so it is {}"
                                         : "it became {} here"),
                        describe(target.type)))
      .help(lacks_str ? "read the text behind a pointer with str()"
                      : "a name keeps one type, which only grows wider: use another name, or cast the value");
  return false;
}

bool touch_map(Emitter& e, MapInfo& map, bool searches) {
  Inference& inference = e.unit.inference;
  if (searches) inference.learn(map.is_searched);
  if (e.runs_once()) {
    for (const SourceRange earlier : e.map_uses[map.index].actions) {
      if (map.actions_before_use.insert(earlier).second) inference.note_change();
    }
    e.map_uses[map.index].actions.clear();
  }
  return is_typed(map);
}

Type map_value_type(Emitter& e, MapInfo& map) {
  if (map.columns.empty()) return e.unit.inference.read(map.value);
  ++e.unit.inference.reads;
  if (const Type type = aggregate_type(e.types, map.columns)) return type;
  e.error("unreadable-map"_tag, fmt::format("{} holds {}, which is not a value that a probe can read",
                                            map.name, describe_columns(map.columns)))
      .help(fmt::format("print the whole map with print({})", map.name));
  return e.types.unknown();
}

Value read_map(Emitter& e, MapInfo& map, const OptionalKey& key) {
  const bool has_key = use_key(e, map, key);
  const Type type = map_value_type(e, map);
  e.unit.inference.learn(map.is_read);
  if (type->is(Kind::kUnknown)) return e.unknown();
  const Address result = make_slot(e, map.name + "_value", type);
  if (has_key && touch_map(e, map, false)) {
    Rows rows(e, map);
    if (rows.plan().is_direct) return read_direct(e, rows);
    rows.with_key(key, [&](Rows::Key laid_out) {
      const Word row = rows.find(laid_out);
      e.when(
          row, [&] { store_value(e, result, type, row_value(e, map, rows.plan(), row)); },
          [&] {
            store_zero(e, result, type);
            if (e.unit.settings.options.may_show_all_warnings())
              e.count_loss(Cause::kOptionalWarning, "no such key in " + map.name);
          });
    });
  }
  Value value = load_value(e, result, type);
  if (map.columns.empty()) value.origin = &map.value;
  return value;
}

Word find_in_map(Emitter& e, MapInfo& map, const Value& key, const std::function<void(const Value&)>& found) {
  const Address is_there = e.word_slot("found", 0);
  if (use_key(e, map, key) && touch_map(e, map, true)) {
    Rows rows(e, map);
    rows.with_key(key, [&](Rows::Key laid_out) {
      const Word row = rows.find(laid_out);
      e.when(row, [&] {
        if (found) found(row_value(e, map, rows.plan(), row));
        e.store(is_there, 1);
      });
    });
  }
  return e.load(is_there);
}

Word map_has_key(Emitter& e, MapInfo& map, const Value& key) { return find_in_map(e, map, key, nullptr); }

Value map_address(Emitter& e, MapInfo& map, const OptionalKey& key) {
  if (!map.columns.empty()) {
    e.error("address-of-aggregation"_tag,
            fmt::format("{} is an aggregation, which has no one address", map.name));
    return e.unknown();
  }
  const Type type = map_value_type(e, map);
  if (!use_key(e, map, key) || !touch_map(e, map, true)) return e.unknown();
  const Address address = e.slot("address", 8);
  Rows rows(e, map);
  rows.with_key(key, [&](Rows::Key laid_out) {
    const Word row = rows.find(laid_out);
    e.when(row, [&] { e.store(address, e.scalar(row)); }, [&] { e.store(address, 0); });
  });
  return scalar_value(e.types.pointer(type, Space::kKernel), e.load(address));
}

void assign_map(Emitter& e, MapInfo& map, const OptionalKey& key, const Value& value) {
  const auto is_aggregate = [](const Value& part) { return part.is(Form::kAggregate); };
  if (is_aggregate(value) || std::ranges::any_of(value.parts, is_aggregate)) {
    aggregate_into(e, map, key, value);
    return;
  }
  const bool has_key = use_key(e, map, key);
  const Value plain = rvalue(e, value);
  if (plain.is_unknown()) {
    e.unit.inference.learn(map.may_be_written);
    if (value.origin != nullptr) value.origin->copied_to.insert(&map.value);
    return;
  }
  if (!use_columns(e, map, {})) return;
  e.unit.inference.learn(map.is_assigned);
  if (!widen_for(e, map.value, plain, "the value of " + map.name) || !has_key || !touch_map(e, map, false))
    return;
  const Type type = map.value.type;
  const bool is_laid_out =
      plain.is(Form::kMemory) && plain.type == type && type->size % 8 == 0 && type->size > 0;
  const Address source = is_laid_out ? plain.address : make_slot(e, map.name + "_value", type);
  if (type->size == 0) e.store(source, 0);
  if (!is_laid_out) store_value(e, source, type, plain);
  Rows rows(e, map);
  note_inserts(e, map, rows.plan());
  rows.with_key(key, [&](Rows::Key laid_out) { rows.replace(laid_out, source); });
}

Value add_to_map(Emitter& e, MapInfo& map, const OptionalKey& key, Word amount, Type result, bool wants_old) {
  const bool has_key = use_key(e, map, key);
  if (!use_columns(e, map, {})) return e.unknown();
  e.unit.inference.learn(map.is_stepped);
  if (!widen_for(e, map.value, scalar_value(result, 0), "the value of " + map.name)) return e.unknown();
  const Address old = e.word_slot("old", 0);
  if (has_key && touch_map(e, map, false)) {
    Rows rows(e, map);
    note_inserts(e, map, rows.plan());
    rows.with_key(key, [&](Rows::Key laid_out) {
      const Word row = rows.find_or_add(laid_out);
      e.when(row, [&] {
        if (wants_old) {
          e.store(old, e.fetch_add(Emitter::at(row), amount));
        } else {
          e.atomic(mir::Op::kAtomicAdd, Emitter::at(row), amount);
        }
      });
    });
  }
  return scalar_value(e.unit.inference.read(map.value), e.load(old));
}

Word delete_from_map(Emitter& e, MapInfo& map, const OptionalKey& key) {
  const Address was_there = e.word_slot("deleted", 0);
  if (use_key(e, map, key) && touch_map(e, map, true)) {
    Rows rows(e, map);
    rows.with_key(key, [&](Rows::Key laid_out) { e.store(was_there, rows.erase(laid_out)); });
  }
  return e.load(was_there);
}

}  // namespace sonde::lower
