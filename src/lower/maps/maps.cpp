#include "lower/maps/maps.h"

#include <algorithm>

#include "lower/maps/aggregate.h"
#include "lower/maps/rows.h"
#include "lower/values/rvalue.h"
#include "lower/values/storage.h"

namespace sonde::lower {
namespace {

using artifact::Column;

// The kernel keeps a few rows ready on each CPU, and cannot refill them while interrupts are off.
constexpr uint32_t kReadySmallRows = 4;
constexpr uint32_t kLargestSmallRow = 192;

void note_inserts(Emitter& e, MapInfo& map, const MapPlan& plan) {
  if (!e.may_have_interrupts_off() || plan.is_direct) return;
  uint32_t& inserts = e.use_of(map).inserts;
  inserts +=
      1 + std::ranges::count_if(plan.columns, [](const Column& column) { return column.first_page != 0; });
  const bool is_small = plan.value_size + plan.keys[0]->size <= kLargestSmallRow;
  if (e.loop_depth() > 0 || inserts > (is_small ? kReadySmallRows : 1))
    e.unit.inference.learn(map.fills_in_bursts);
}

bool holds(Type type, Kind kind) {
  const auto has_it = [&](const types::Field& field) { return holds(field.type, kind); };
  return type->is(kind) || (type->is_product() && std::ranges::any_of(type->fields(), has_it));
}

void compare_keys(Emitter& e, const MapInfo& map) {
  if (map.key.type != nullptr && holds(map.key.type, Kind::kUnwoundStack)) e.note_stack_comparison();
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
  if (key && holds(key->type, Kind::kCallTree)) {
    e.error("map-key-mismatch"_tag, "a call tree cannot be a key: no two have the same times")
        .help("print it, or keep it as a map's value");
    return false;
  }
  return !key || widen_for(e, map.key, *key, "a key of " + map.name);
}

void note_write(Emitter& e, MapInfo& map) {
  if (!map.is_written) map.first_write = e.range;
  e.unit.inference.learn(map.is_written);
}

std::string describe_columns(const std::vector<Column>& columns,
                             const std::vector<const Aggregator*>& aggregators) {
  if (columns.empty()) return "plain values";
  std::string text;
  for (size_t i = 0; i < columns.size(); ++i) {
    const std::string& name = columns[i].name;
    text +=
        fmt::format("{}{}{}{}()", i == 0 ? "" : ", ", name, name.empty() ? "" : "=", aggregators[i]->name);
  }
  return columns[0].name.empty() ? text : "(" + text + ")";
}

// What one assignment gives to a map: an entry in each vector for each aggregation, or none for a plain
// value.
struct Update {
  std::vector<Column> columns;
  std::vector<const Aggregator*> aggregators;
  std::vector<Word> inputs;
};

bool use_columns(Emitter& e, MapInfo& map, const Update& update) {
  const std::vector<Column>& columns = update.columns;
  if (!map.is_written) {
    map.columns = columns;
    map.aggregators = update.aggregators;
  }
  note_write(e, map);
  const auto same_but_for_sign = [](Column a, const Column& b) {
    a.is_signed = b.is_signed;
    a.is_in_nanoseconds = b.is_in_nanoseconds;
    a.is_named_as_unsigned = b.is_named_as_unsigned;
    return a == b;
  };
  if (!std::ranges::equal(map.columns, columns, same_but_for_sign)) {
    const std::string here = describe_columns(columns, update.aggregators);
    const std::string before = describe_columns(map.columns, map.aggregators);
    e.error("map-kind-mismatch"_tag,
            here == before ? fmt::format("{} is given {} with other parameters here", map.name, here)
                           : fmt::format("{} holds {}, and cannot also hold {}", map.name, before, here))
        .note(map.first_write, "its first assignment is here")
        .help("use a map for each, or one record such as `@m = (calls=count(), bytes=sum($n))`");
    return false;
  }
  for (size_t i = 0; i < columns.size(); ++i) {
    Column& known = map.columns[i];
    known.is_in_nanoseconds &= columns[i].is_in_nanoseconds;
    if (!columns[i].is_signed) continue;
    known.is_named_as_unsigned =
        columns[i].is_named_as_unsigned && (known.is_named_as_unsigned || !known.is_signed);
    e.unit.inference.learn(known.is_signed);
  }
  return true;
}

std::optional<Update> collect_columns(Emitter& e, const Value& value) {
  Update update;
  const std::vector<Value> parts = value.is(Form::kAggregate) ? std::vector{value} : value.parts;
  for (size_t i = 0; i < parts.size(); ++i) {
    if (!parts[i].is(Form::kAggregate) || value.is(Kind::kTuple)) {
      e.error("mixed-aggregations"_tag,
              "several aggregations in one map need a name each, and nothing beside them")
          .help("write a record such as `(calls=count(), bytes=sum($n))`");
      return std::nullopt;
    }
    update.columns.push_back(*parts[i].column);
    if (value.is(Kind::kRecord)) update.columns.back().name = value.type->fields()[i].name;
    update.aggregators.push_back(parts[i].aggregator);
    update.inputs.push_back(parts[i].word);
  }
  return update;
}

void aggregate_into(Emitter& e, MapInfo& map, const OptionalKey& key, const Value& value) {
  const std::optional<Update> update = collect_columns(e, value);
  if (!update) {
    e.unit.inference.learn(map.may_be_written);
    return;
  }
  if (!use_columns(e, map, *update) || !use_key(e, map, key) || !touch_map(e, map, false)) return;
  Rows rows(e, map);
  if (rows.plan().is_direct) {
    update_direct(e, rows, update->inputs[0]);
    return;
  }
  note_inserts(e, map, rows.plan());
  rows.with_key(key, [&](Rows::Key laid_out) { update_row(e, rows, laid_out, update->inputs); });
}

Value row_value(Emitter& e, const Rows& rows, Word row) {
  const MapInfo& map = rows.map();
  return map.columns.empty() ? load_value(e, Emitter::at(row), map.value.type)
                             : read_row(e, rows, Emitter::at(row));
}

}  // namespace

bool widen_for(Emitter& e, Inferred& target, const Value& value, const std::string& what) {
  if (value.is_unknown()) return false;
  if (!is_own(value)) e.unit.inference.note_traced(target);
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
    for (const SourceRange earlier : e.use_of(map).actions) {
      if (map.actions_before_use.insert(earlier).second) inference.note_change();
    }
    e.use_of(map).actions.clear();
  }
  return is_typed(map);
}

void look_into(Emitter& e, MapInfo& map) {
  compare_keys(e, map);
  if (!e.runs_once()) e.unit.inference.learn(map.is_read_live);
}

Type map_value_type(Emitter& e, MapInfo& map) {
  if (map.columns.empty()) return e.unit.inference.read(map.value);
  ++e.unit.inference.reads;
  if (const Type type = aggregate_type(e.types, map)) return type;
  e.error("unreadable-map"_tag, fmt::format("{} holds {}, which is not a value that a probe can read",
                                            map.name, describe_columns(map.columns, map.aggregators)))
      .help(fmt::format("print the whole map with print({})", map.name));
  return e.types.unknown();
}

Value read_map(Emitter& e, MapInfo& map, const OptionalKey& key) {
  const bool has_key = use_key(e, map, key);
  const Type type = map_value_type(e, map);
  look_into(e, map);
  e.unit.inference.learn(map.is_read);
  if (type->is(Kind::kUnknown)) return e.unknown();
  const Address result = make_slot(e, map.name + "_value", type);
  if (has_key && touch_map(e, map, false)) {
    Rows rows(e, map);
    if (rows.plan().is_direct) return read_direct(e, rows);
    rows.with_key(key, [&](Rows::Key laid_out) {
      const Word row = rows.find(laid_out);
      e.when(
          row, [&] { store_value(e, result, type, row_value(e, rows, row)); },
          [&] {
            store_zero(e, result, type);
            if (e.unit.settings.options.may_show_all_warnings())
              e.count_loss(Cause::kOptionalWarning, "no such key in " + map.name);
          });
    });
  }
  Value value = load_value(e, result, type);
  if (map.columns.empty()) value.origin = &map.value;
  value.hint.time_reach = map.value.time_reach;
  return with_own_text(value, map.columns.empty() && !map.value.may_be_traced);
}

Word find_in_map(Emitter& e, MapInfo& map, const Value& key, const std::function<void(const Value&)>& found) {
  look_into(e, map);
  const Address is_there = e.word_slot("found", 0);
  if (use_key(e, map, key) && touch_map(e, map, true)) {
    Rows rows(e, map);
    rows.with_key(key, [&](Rows::Key laid_out) {
      const Word row = rows.find(laid_out);
      e.when(row, [&] {
        if (found) found(row_value(e, rows, row));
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
  look_into(e, map);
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
  if (map.value.time_reach == 0 && plain.hint.time_reach != 0) {
    map.value.time_reach = plain.hint.time_reach;
    e.unit.inference.note_change();
  }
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
  e.unit.inference.note_traced(map.value);
  // Steps alone add up over a key's rows, but a step from an assigned value needs that value's row.
  if (wants_old || map.is_assigned) look_into(e, map);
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
  compare_keys(e, map);
  const Address was_there = e.word_slot("deleted", 0);
  if (use_key(e, map, key) && touch_map(e, map, true)) {
    Rows rows(e, map);
    rows.with_key(key, [&](Rows::Key laid_out) { e.store(was_there, rows.erase(laid_out)); });
  }
  return e.load(was_there);
}

}  // namespace sonde::lower
