#include "lower/maps/maps.h"

#include <linux/bpf.h>

#include "artifact/abi.h"
#include "builtins/families.h"
#include "lower/maps/whole_maps.h"
#include "lower/values/library.h"
#include "lower/values/storage.h"

namespace sonde::builtins {
namespace {

Value refuse_entry(const Call& call) {
  const std::string& name = call[0].map->name;
  call.e
      .error("entry-for-map"_tag, call.ranges[0],
             fmt::format("{}() takes a whole map, not one of its entries", call.name))
      .help(call.name == "clear"
                ? fmt::format("remove one entry with delete({}, key)", name)
                : fmt::format("write {}({}{})", call.name, name, call.size() > 1 ? ", key" : ""));
  return call.e.unknown();
}

template <void (*kAction)(Emitter&, lower::MapInfo&)>
Value lower_action(Call& call) {
  if (!call[0].parts.empty()) return refuse_entry(call);
  kAction(call.e, *call[0].map);
  return call.e.nothing();
}

Value lower_delete(Call& call) {
  Emitter& e = call.e;
  if (!call[0].parts.empty() && call.size() > 1) return refuse_entry(call);
  lower::OptionalKey key;
  if (!call[0].parts.empty()) key = call[0].parts[0];
  if (call.size() > 1) key = call[1];
  const Word deleted = lower::delete_from_map(e, *call[0].map, key);
  if (call.is_discarded && key)
    e.when(e.equal(deleted, 0), [&] { e.count_loss(Cause::kMissingKey, call[0].map->name); });
  return e.boolean(deleted);
}

Value lower_has_key(Call& call) {
  if (!call[0].parts.empty()) return refuse_entry(call);
  return call.e.boolean(lower::map_has_key(call.e, *call[0].map, call[1]));
}

Value lower_find(Call& call) {
  Emitter& e = call.e;
  if (!call[0].parts.empty()) return refuse_entry(call);
  const Value& variable = call[2];
  const Value sample{.type = lower::map_value_type(e, *call[0].map),
                     .is_own_text = call[0].map->columns.empty() && !call[0].map->value.may_be_traced};
  // If the variable has just been widened, its slot is too small: the next pass stores the value.
  const bool fits = lower::widen_for(e, *variable.origin, sample, variable.text) &&
                    lower::join(e.types, variable.type, sample.type) != nullptr;
  return e.boolean(lower::find_in_map(e, *call[0].map, call[1], [&](const Value& found) {
    if (fits) lower::store_value(e, variable.address, variable.type, found);
  }));
}

Value stack_depth(Emitter& e, const Value& stack) {
  const bool has_build_ids = stack.type->stack_mode == artifact::StackMode::kBuildId;
  const uint32_t frame_size = has_build_ids ? sizeof(bpf_stack_build_id) : 8;
  const Address frames = stack.address + (stack.is(Kind::kKernelStack) ? 0 : sizeof(abi::Image));
  if (stack.is(Kind::kUnwoundStack)) e.note_stack_comparison();
  const Address depth = e.word_slot("depth", 0);
  e.loop(stack.type->count, [&](Word index) {
    const Word offset = e.multiply(e.at_most(index, stack.type->count - 1), frame_size);
    e.leave_if(e.equal(e.load(e.indexed(frames, offset)), 0), 1);
    e.store(depth, e.add(index, 1));
  });
  return e.signed_value(e.load(depth));
}

Value lower_len(Call& call) {
  const auto is_stack = [](Type type) {
    return type != nullptr &&
           (type->is(Kind::kKernelStack) || type->is(Kind::kUserStack) || type->is(Kind::kUnwoundStack));
  };
  if (lower::MapInfo* map = call[0].map) {
    if (map->has_key.value_or(true) || !is_stack(map->value.type))
      return call.e.signed_value(lower::map_length(call.e, *map));
    return stack_depth(call.e, lower::read_map(call.e, *map, std::nullopt));
  }
  if (is_stack(call[0].type)) return stack_depth(call.e, call[0]);
  if (const std::optional<Value> length = lower::library_length(call.e, call[0])) return *length;
  return call.wrong_argument(0, "a map, a stack or a container of the traced program",
                             call[0].is(Kind::kString) ? "use strlen()" : "");
}

}  // namespace

Family map_family() {
  const Parameter map = param::required("@map", Accepts::kMap);
  const Parameter key = param::required("key", Accepts::kValue);
  return {
      "Maps",
      {
          {.name = "delete",
           .parameters = {map, param::optional("key", Accepts::kValue)},
           .result = "bool",
           .help = "Removes a key, and tells whether it was there; `delete(@map[key])` is the same. If the "
                   "result is not used, a missing key is a warning.",
           .lower = lower_delete},
          {.name = "has_key",
           .parameters = {map, key},
           .result = "bool",
           .flags = kPure,
           .help = "Whether the key is there.",
           .lower = lower_has_key},
          {.name = "find",
           .parameters = {map, key, param::required("$result", Accepts::kVariable)},
           .result = "bool",
           .help = "Whether the key is there; if so, `$result` gets its value.",
           .lower = lower_find},
          {.name = "len",
           .parameters = {param::required("@map or stack", Accepts::kMapOrValue)},
           .result = "int64",
           .flags = kPure,
           .help = "The keys of a map, the frames of a stack, or the elements of a vector, slice or string "
                   "of C++, Rust or Go.",
           .lower = lower_len},
          {.name = "clear",
           .parameters = {map},
           .help = "Removes every key. After `print`, no update is lost or counted twice.",
           .lower = lower_action<lower::clear_map>},
          {.name = "zero",
           .parameters = {map},
           .help = "Sets every value to zero, and keeps the keys.",
           .lower = lower_action<lower::zero_map>},
      }};
}

}  // namespace sonde::builtins
