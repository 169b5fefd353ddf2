#include "lower/stacks/rules.h"

#include <linux/bpf.h>

#include <cstddef>

#include "lower/stacks/subject.h"
#include "lower/values/fields.h"

namespace sonde::lower {
namespace {

using abi::UnwindCache;
using Rule = abi::UnwindRule;
using State = WalkState;

constexpr const char* kMemory = "struct mm_struct";
constexpr const char* kArea = "struct vm_area_struct";
constexpr const char* kInode = "struct inode";
constexpr uint64_t kExecutable = 4;  // VM_EXEC

// Of the kernel's include/linux/maple_tree.h. A pointer to a node has the node's type in its low bits.
constexpr uint32_t kDeepestTree = 8;
constexpr uint32_t kMostPivots = 15;
constexpr uint64_t kNodeMask = 255;
constexpr uint32_t kTypeShift = 3;
constexpr uint64_t kTypeMask = 15;
constexpr uint64_t kLeaf = 1;
constexpr uint64_t kNodeWithGaps = 3;

// The tree is read without its lock, since bpf_find_vma() may take that only once in an interrupt. A writer
// may so lead the search astray, but only to an area that is then seen not to be the right one.
Word find_area(const Walk& walk, Word address) {
  Emitter& s = walk.e;
  const Address entry = walk.at(&State::start);
  s.store(entry, peek_field(s, walk[&State::memory], kMemory, "mm_mt.ma_root"));
  s.repeat(kDeepestTree, [&](Word, uint32_t done) {
    const auto type = [&] { return s.bit_and(s.shift_right(s.load(entry), kTypeShift), kTypeMask); };
    const auto node = [&] { return s.bit_and(s.load(entry), ~kNodeMask); };
    // Where a node has fewer pivots, its slots follow, and as numbers they are above any user address.
    s.helper(BPF_FUNC_probe_read_kernel, {s.pointer_to(walk.at(&State::buffer)), kMostPivots * 8,
                                          s.add(node(), kernel_offset(s, "struct maple_range_64", "pivot"))});
    walk.set(&State::index, 0);
    s.repeat(kMostPivots, [&](Word index, uint32_t found) {
      const Word pivot = s.load(s.indexed(walk.at(&State::buffer), s.multiply(index, 8)));
      s.when(s.binary(mir::Op::kLessEqual, address, pivot), [&] { s.jump(found); });
      walk.set(&State::index, s.add(index, 1));
    });
    walk.set(&State::end, type());
    const Word slots =
        s.select(s.equal(type(), kNodeWithGaps), kernel_offset(s, "struct maple_arange_64", "slot"),
                 kernel_offset(s, "struct maple_range_64", "slot"));
    s.store(entry, peek(s, s.add(s.add(node(), slots), s.multiply(walk[&State::index], 8))));
    s.when(s.binary(mir::Op::kLessEqual, walk[&State::end], kLeaf), [&] { s.jump(done); });
  });
  return s.load(entry);
}

Word key_of_file(Emitter& s, Word file) {
  const Word inode = peek_field(s, file, "struct file", "f_inode");
  const auto any_field = [&](const std::vector<std::string>& names, uint32_t size) {
    return peek(s, s.add(inode, kernel_offset_of_any(s, kInode, names)), size);
  };
  Word key = mix(s, 0, peek_field(s, inode, kInode, "i_ino", 4));
  key = mix(s, key, peek_field(s, inode, kInode, "i_size"));
  key = mix(s, key, any_field({"i_mtime_sec", "__i_mtime.tv_sec", "i_mtime.tv_sec"}, 8));
  return mix(s, key, any_field({"i_mtime_nsec", "__i_mtime.tv_nsec", "i_mtime.tv_nsec"}, 4));
}

// Gives kUnmapped, or kCopy if the search has gone astray, or else 0.
void build_find_mapping(const Walk& walk) {
  Emitter& s = walk.e;
  const Word address = walk.argument();
  const auto is_inside = [&] {
    return s.less(s.subtract(address, walk[&State::start]),
                  s.subtract(walk[&State::end], walk[&State::start]));
  };
  const auto fail = [&](Word why) {
    walk.set(&State::end, walk[&State::start]);
    s.leave(why);
  };
  s.leave_if(is_inside(), 0);
  s.leave_if(s.is_negative(address), Rule::kUnmapped + 0);
  const Word area = find_area(walk, address);
  s.when(s.equal(area, 0),
         [&] { fail(s.select(s.equal(walk[&State::end], kLeaf), Rule::kUnmapped + 0, Rule::kCopy + 0)); });
  walk.set(&State::start, peek_field(s, area, kArea, "vm_start"));
  walk.set(&State::end, peek_field(s, area, kArea, "vm_end"));
  s.when(s.equal(is_inside(), 0), [&] { fail(Rule::kCopy + 0); });
  s.when(s.not_equal(peek_field(s, area, kArea, "vm_mm"), walk[&State::memory]),
         [&] { fail(Rule::kCopy + 0); });

  walk.set(&State::is_code, s.bit_and(peek_field(s, area, kArea, "vm_flags"), kExecutable));
  const Word file = peek_field(s, area, kArea, "vm_file");
  s.when(
      file,
      [&] {
        with_cache(s, [&](Address cache) {
          const Word pages = peek_field(s, area, kArea, "vm_pgoff");
          const Word offset = s.multiply(pages, s.load(cache + offsetof(UnwindCache, page_size)));
          walk.set(&State::bias, s.subtract(walk[&State::start], offset));
        });
        walk.set(&State::file, key_of_file(s, file));
      },
      [&] {
        const Word vdso = peek_field(s, walk[&State::memory], kMemory, "context.vdso");
        walk.set(&State::bias, walk[&State::start]);
        walk.set(&State::file, s.select(s.equal(vdso, walk[&State::start]), abi::kVdsoKey, 0));
      });
}

// The rule of the last row that begins at or before the offset. It has no branch, and the sum of its steps is
// all that the verifier needs to bound the index.
Word search_node(Emitter& s, Word node, Word offset) {
  Word row = node;
  for (size_t left = std::tuple_size_v<abi::UnwindNode>; left > 1; left -= left / 2) {
    const auto step = static_cast<int64_t>(left / 2 * sizeof(uint64_t));
    const Word begin = s.load(Emitter::at(row, step + 4), 4);
    const Word is_after = s.opaque(s.shift_right(s.subtract(offset, begin), 63, true));
    row = s.pointer_to(s.indexed(Emitter::at(row), s.bit_and(s.opaque(s.bit_xor(is_after, -1)), step)));
  }
  return s.load(Emitter::at(row), 4);
}

void build_search(const Walk& walk) {
  Emitter& s = walk.e;
  s.leave_if(s.equal(walk[&State::is_code], 0), Rule::kUnmapped + 0);
  s.leave_if(s.equal(walk[&State::file], 0), abi::kRuleWithFrame);
  const Word offset = s.subtract(walk.argument(), walk[&State::bias]);
  s.leave_if(s.less(UINT32_MAX - 1, offset), Rule::kCopy + 0);
  walk.set(&State::index, abi::kRootNode);
  s.repeat(abi::kUnwindDepth, [&](Word, uint32_t done) {
    const Word node = find_node(walk, walk[&State::index]);
    s.when(s.equal(node, 0), [&] { s.jump(done); });
    const Word rule = search_node(s, node, offset);
    s.leave_if(s.not_equal(s.bit_and(rule, Rule::kKindMask), Rule::kNode + 0), rule);
    walk.set(&State::index, s.shift_right(rule, Rule::kAmountShift));
  });
  s.leave(Rule::kCopy + 0);
}

Word find_mapping_or_why(const Walk& walk, Word address) {
  return walk.call("find_mapping", build_find_mapping, address);
}

}  // namespace

Word find_mapping(const Walk& walk, Word address) {
  return walk.e.equal(find_mapping_or_why(walk, address), 0);
}

Word find_node(const Walk& walk, Word number) {
  Emitter& e = walk.e;
  const uint32_t tables = e.unit.bpf_map({.name = abi::kUnwindTables,
                                          .type = BPF_MAP_TYPE_HASH,
                                          .key_size = 8,
                                          .value_size = sizeof(abi::UnwindNode),
                                          .max_entries = abi::kMostUnwindNodes,
                                          .flags = BPF_F_NO_PREALLOC});
  const mir::Builder::Scope scope(e);
  const Address key = e.word_slot("node", e.add(walk[&State::file], number));
  return e.helper(BPF_FUNC_map_lookup_elem, {e.map(tables), e.pointer_to(key)});
}

void with_cache(Emitter& e, const std::function<void(Address cache)>& use) {
  const uint32_t map = e.unit.bpf_map({.name = abi::kUnwindCache,
                                       .type = BPF_MAP_TYPE_ARRAY,
                                       .key_size = 4,
                                       .value_size = sizeof(UnwindCache),
                                       .max_entries = 1});
  const mir::Builder::Scope scope(e);
  const Word cache = e.helper(BPF_FUNC_map_lookup_elem, {e.map(map), e.pointer_to(e.word_slot("zero", 0))});
  e.when(cache, [&] { use(Emitter::at(cache)); });
}

Address cache_slot(Emitter& e, Address array, Word hash, size_t count, size_t size) {
  return e.indexed(array, e.bit_and(e.opaque(e.multiply(hash, size)), (count - 1) * size));
}

void find_rule(const Walk& walk) {
  Emitter& e = walk.e;
  const auto address = [&] { return e.subtract(walk[&State::pc], walk[&State::call_size]); };
  with_cache(e, [&](Address cache) {
    const Word hash = mix(e, walk[&State::space], address());
    const Address slot = cache_slot(e, cache + offsetof(UnwindCache, rules), hash, UnwindCache::kRules,
                                    sizeof(UnwindCache::Rule));
    const Address check = slot + offsetof(UnwindCache::Rule, check);
    const Word cached = e.load(slot);
    walk.set(&State::rule, cached);
    e.when(e.not_equal(e.subtract(e.load(check), cached), hash), [&] {
      // The tables do not describe 32-bit code, but its addresses must still be those of code.
      walk.set(&State::rule, find_mapping_or_why(walk, address()));
      e.when(e.equal(walk[&State::word_size], 4), [&] { walk.set(&State::file, 0); });
      e.when(e.equal(walk[&State::rule], 0),
             [&] { walk.set(&State::rule, walk.call("search_table", build_search, address())); });
      const Word rule = walk[&State::rule];
      e.when(e.less(Rule::kNode + 0, e.bit_and(rule, Rule::kKindMask)), [&] {
        e.store(slot, rule);
        e.store(check, e.add(rule, hash));
      });
    });
  });
}

}  // namespace sonde::lower
