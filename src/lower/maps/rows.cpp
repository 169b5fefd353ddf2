#include "lower/maps/rows.h"

#include <linux/bpf.h>

#include <cerrno>
#include <cstddef>

#include "artifact/abi.h"
#include "lower/values/storage.h"

namespace sonde::lower {
namespace {

constexpr uint32_t kTag = sizeof(abi::KeyTag);

// The counters that Rows::losses() points to.
struct LossCounters {
  uint64_t map_full;
  uint64_t other_failure;
};

void count_failure(Emitter& s, Word losses, Word status) {
  const Word counter = s.select(s.equal(s.extend(status, 4, true), -E2BIG), offsetof(LossCounters, map_full),
                                offsetof(LossCounters, other_failure));
  s.atomic(mir::Op::kAtomicAdd, s.indexed(Emitter::at(losses), counter), 1);
}

}  // namespace

Rows::Rows(Emitter& e, const MapInfo& map) : e_(e), map_(map), plan_(plan_map(e.unit, map)) {}

Word Rows::generation() {
  return plan_.has_generations ? e_.load(e_.unit.map_state(map_, offsetof(abi::MapState, generation)))
                               : Word(0);
}

void Rows::with_key(const std::optional<Value>& key, const std::function<void(Key)>& use) {
  const auto in_table = [&](size_t index) {
    const mir::Builder::Scope scope(e_);
    const Type type = plan_.keys[index];
    const Address address = make_slot(e_, map_.name + "_key", type, kTag);
    if (key) store_value(e_, address + kTag, type, *key, Tails::kZeroed);
    const Word shard = plan_.is_sharded
                           ? e_.shift_left(e_.opaque(e_.add(e_.cpu(), 1)), 8 * offsetof(abi::KeyTag, shard))
                           : 0;
    e_.store(address, e_.bit_or(e_.extend(generation(), 4, false), shard));
    use({.table = index, .address = address});
  };
  if (plan_.keys.size() == 1 || !key) {
    in_table(0);
  } else {
    e_.when(is_short(e_, *key, plan_.keys[1]), [&] { in_table(0); }, [&] { in_table(1); });
  }
}

void Rows::set_page(Key key, Word page) { e_.store(key.address + offsetof(abi::KeyTag, page), page, 2); }

Word Rows::find(Key key) {
  return e_.helper(BPF_FUNC_map_lookup_elem, {e_.map(table(key.table)), e_.pointer_to(key.address)});
}

Word Rows::find_or_add(Key key) {
  const uint32_t bpf_map = table(key.table);
  const uint32_t routine = e_.unit.subroutine("row_of_" + e_.unit.module.maps[bpf_map].name,
                                              [&](Emitter& s) { build_find_or_add(s, bpf_map); });
  return e_.call(routine, {e_.pointer_to(key.address), e_.pointer_to(losses())});
}

// A row starts as zeros and is then looked up again, so that racing first updates all land in it.
void Rows::build_find_or_add(Emitter& s, uint32_t bpf_map) const {
  const Word key = s.argument(0);
  const Word losses = s.argument(1);
  const auto leave_if_found = [&] {
    const Word row = s.helper(BPF_FUNC_map_lookup_elem, {s.map(bpf_map), key});
    s.leave_if(row, row);
  };
  leave_if_found();
  if (plan_.is_sharded) {
    const Address sharded = s.unit.map_state(map_, offsetof(abi::MapState, sharded_rows));
    const Word cpus = s.add(s.load(s.unit.runtime_word(abi::kExtraCpus)), abi::kPlannedCpus);
    const Word allowed = s.multiply(cpus, sharded_rows_per_cpu(s.unit.module.maps[bpf_map]));
    s.when(
        s.less(s.load(sharded), allowed), [&] { s.atomic(mir::Op::kAtomicAdd, sharded, 1); },
        [&] {
          s.store(Emitter::at(key, offsetof(abi::KeyTag, shard)), 0, 2);
          leave_if_found();
        });
  }
  const Word status =
      s.helper(BPF_FUNC_map_update_elem,
               {s.map(bpf_map), key, s.pointer_to(s.unit.zeros(plan_.value_size)), BPF_NOEXIST + 0});
  const Word row = s.helper(BPF_FUNC_map_lookup_elem, {s.map(bpf_map), key});
  s.when(s.equal(row, 0), [&] { count_failure(s, losses, status); });
  s.leave(row);
}

Word Rows::is_for_all_cpus(Key key) {
  return plan_.is_sharded ? e_.equal(e_.load(key.address + offsetof(abi::KeyTag, shard), 2), 0) : 1;
}

Word Rows::direct_cells(Word cpu) {
  const mir::Builder::Scope scope(e_);
  const Address key = e_.word_slot("cpu", cpu);
  return e_.helper(BPF_FUNC_map_lookup_elem, {e_.map(direct_map(e_.unit)), e_.pointer_to(key)});
}

void Rows::replace(Key key, Address value) {
  const uint32_t bpf_map = table(key.table);
  const uint32_t routine = e_.unit.subroutine("set_" + e_.unit.module.maps[bpf_map].name, [&](Emitter& s) {
    const Word row_key = s.argument(0);
    const Word source = s.argument(1);
    const Word losses = s.argument(2);
    const auto update = [&](uint64_t flags) {
      return s.helper(BPF_FUNC_map_update_elem, {s.map(bpf_map), row_key, source, flags});
    };
    // The kernel replaces a row by another and reuses the old one at once, even while a probe is reading it.
    // One word can be stored in place instead.
    const auto store_if_found = [&] {
      const Word row = s.helper(BPF_FUNC_map_lookup_elem, {s.map(bpf_map), row_key});
      s.when(row, [&] {
        s.store(Emitter::at(row), s.load(Emitter::at(source)));
        s.leave(0);
      });
    };
    if (plan_.value_size == sizeof(uint64_t)) {
      // Where the script deletes keys, most assignments make a new one.
      if (map_.is_searched) s.leave_if(s.equal(s.extend(update(BPF_NOEXIST), 4, false), 0), 0);
      store_if_found();
    }
    const Word status = update(BPF_ANY);
    s.when(s.extend(status, 4, false), [&] { count_failure(s, losses, status); });
  });
  e_.call(routine, {e_.pointer_to(key.address), e_.pointer_to(value), e_.pointer_to(losses())});
}

Word Rows::erase(Key key) {
  const auto erase_page = [&] {
    return e_.helper(BPF_FUNC_map_delete_elem, {e_.map(table(key.table)), e_.pointer_to(key.address)});
  };
  const Address status = e_.word_slot("status", erase_page());
  if (plan_.pages > 1) {
    e_.loop(plan_.pages - 1, [&](Word index) {
      set_page(key, e_.add(index, 1));
      erase_page();
    });
  }
  return e_.equal(e_.load(status, 4), 0);
}

void Rows::each(bool all_pages, const Visitor& visit) {
  for (size_t index = 0; index < plan_.keys.size(); ++index) each_in(index, all_pages, visit);
}

void Rows::each_in(size_t index, bool all_pages, const Visitor& visit) {
  const Address current = e_.word_slot("generation", e_.extend(generation(), 4, false));
  e_.walk_rows(table(index), [&](Word key, Word value) {
    if (plan_.has_generations) e_.leave_if(e_.not_equal(e_.load(Emitter::at(key), 4), e_.load(current)), 0);
    if (!all_pages && plan_.pages > 1)
      e_.leave_if(e_.load(Emitter::at(key, offsetof(abi::KeyTag, page)), 2), 0);
    visit(index, key, value);
  });
}

void Rows::carry_keys(Word ended) {
  const Address from = e_.word_slot("generation", e_.extend(ended, 4, false));
  for (size_t index = 0; index < plan_.keys.size(); ++index) {
    e_.walk_rows(table(index), [&](Word key, Word) {
      e_.leave_if(e_.not_equal(e_.load(Emitter::at(key), 4), e_.load(from)), 0);
      e_.leave_if(e_.load(Emitter::at(key, offsetof(abi::KeyTag, page)), 2), 0);
      const uint32_t size = e_.unit.module.maps[table(index)].key_size;
      const Address copy = e_.slot("key", size);
      copy_bytes(e_, copy, Emitter::at(key), size);
      e_.store(copy, e_.add(e_.load(from), 1), 4);
      find_or_add({.table = index, .address = copy});
    });
  }
}

Address Rows::losses() {
  return e_.unit.loss_counters({Cause::kMapFull, Cause::kMapUpdate}, e_.program().name, map_.name,
                               map_.first_write);
}

}  // namespace sonde::lower
