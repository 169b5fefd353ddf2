#include "lower/trees/tree_roots.h"

#include <linux/bpf.h>

#include <algorithm>
#include <optional>

#include "host/host.h"
#include "lower/context/program.h"
#include "lower/context/sites.h"
#include "lower/context/span.h"
#include "lower/context/task.h"
#include "lower/values/storage.h"
#include "providers/user/go_convention.h"

namespace sonde::lower {
namespace {

using abi::CallTree;
using abi::TreeCall;
using providers::SpanKind;

// What the span's entry leaves for its return.
struct Saved {
  uint64_t has_row;
  uint64_t index;  // 0 if the row was full
  uint64_t start;
  uint64_t entered;
  uint64_t cuts;
  uint64_t is_counted;  // as cut, by the body
};

constexpr uint32_t kBeforeCalls = sizeof(CallTree) - sizeof(abi::BufferHeader);
constexpr uint32_t kCrowded = abi::kFirstTreeCalls / 2;

// Nothing for Go code that does not keep its goroutine in a register.
std::optional<bool> is_of_goroutine(Emitter& e) {
  bool has_go = false;
  for (size_t i = 0; e.context->is_go && i < e.program().sites.size(); ++i) {
    const artifact::Site& site = e.unit.artifact.sites[e.program().sites[i]];
    const host::Binary* const binary = e.unit.host.binary(site.target).value_or(nullptr);
    if (binary == nullptr || !providers::is_go_function(*binary, site.symbol)) continue;
    if (providers::takes_go_registers(*binary, site.symbol)) return true;
    has_go = true;
  }
  return has_go ? std::nullopt : std::optional(false);
}

// A root that is open at this very site and frame has been left without a return. A marker or a kernel
// function may only have recursed, so there it gives way only when it takes up the room.
void end_earlier_run(const CallSide& side, const TreeRow& row) {
  Emitter& e = side.e;
  const Word index = e.load(row.call(row.get(&TreeState::current)) + kCallRoot, 2);
  const Address root = row.call(index);
  const Word is_same =
      e.bit_and(e.equal(e.load(root + kCallSite, 2), side.site),
                e.equal(e.load(root + kCallFrame), side.has_frame() ? side.frame() : Word(0)));
  const Word is_crowded = e.less(kCrowded, row.get(&TreeState::count));
  const Word is_over =
      side.has_frame() && side.kind == SpanKind::kFunction ? e.equal(side.is_tail_call, 0) : Word(0);
  e.when(e.bit_and(is_same, e.bit_or(is_over, is_crowded)), [&] {
    row.pop(index);
    e.when(is_crowded, [&] {
      row.set(&TreeState::count, index);
      row.raise(&TreeState::cuts);
    });
  });
}

void open_in(const CallSide& side, const TreeRow& row, Address saved) {
  Emitter& e = side.e;
  e.when(e.equal(row.is_of_this_epoch(), 0), [&] {
    row.set(&TreeState::current, 0);
    row.set(&TreeState::epoch, epoch(e));
  });
  row.skip_dead_calls(0);
  row.set(&TreeState::is_busy, 1);
  e.when(row.get(&TreeState::current), [&] { end_earlier_run(side, row); });
  e.when(e.equal(row.get(&TreeState::current), 0), [&] {
    row.set(&TreeState::count, 1);
    row.set(&TreeState::unrecorded, 0);
  });
  const Word index = row.append(TreeCall::kIsRoot);
  e.store(saved + offsetof(Saved, has_row), 1);
  e.store(saved + offsetof(Saved, index), index);
  e.store(saved + offsetof(Saved, start), e.load(row.call(index) + kCallStart));
  e.store(saved + offsetof(Saved, entered), row.get(&TreeState::entered));
  e.store(saved + offsetof(Saved, cuts), row.get(&TreeState::cuts));
  row.set(&TreeState::is_busy, 0);
}

// An enclosing tree keeps only what is among its first calls, so that the next span inside it has room again.
void give_back_room(Emitter& e, const TreeRow& row, Word index) {
  const Word count = row.get(&TreeState::count);
  const Word parent = e.load(row.call(index) + kCallParent, 2);
  const Word limit = e.add(e.load(row.call(parent) + kCallRoot, 2), abi::kFirstTreeCalls + 1);
  const Word kept = e.select(e.less(index, limit), limit, index);
  e.when(
      e.equal(e.add(index, 1), count), [&] { row.set(&TreeState::count, index); },
      [&] {
        e.when(e.less(kept, count), [&] {
          row.set(&TreeState::count, kept);
          row.raise(&TreeState::cuts);
        });
      });
}

void close_in(Emitter& e, const TreeRow& row, Address saved, Address value) {
  const Word index = e.load(saved + offsetof(Saved, index));
  const Address is_cut = value + offsetof(CallTree, is_cut);
  const Word entered = e.subtract(row.get(&TreeState::entered), e.load(saved + offsetof(Saved, entered)));
  e.store(value + offsetof(CallTree, entered), entered);
  e.when(e.equal(index, 0), [&] { e.store(is_cut, e.not_equal(entered, 0), 4); });
  e.when(row.holds(index, e.load(saved + offsetof(Saved, start))), [&] {
    row.skip_dead_calls(index);
    row.set(&TreeState::is_busy, 1);
    const Word was_passed = e.less(row.get(&TreeState::current), index);
    e.store(
        is_cut,
        e.bit_or(was_passed, e.not_equal(row.get(&TreeState::cuts), e.load(saved + offsetof(Saved, cuts)))),
        4);
    const Word calls = e.at_most(e.subtract(row.get(&TreeState::count), index), TreeRow::kLastIndex);
    const Word size = e.multiply(calls, sizeof(TreeCall));
    e.helper(BPF_FUNC_probe_read_kernel,
             {e.pointer_to(value + sizeof(CallTree)), size, e.pointer_to(row.call(index))});
    e.store(value, e.add(size, kBeforeCalls), 4);
    e.store(value + offsetof(CallTree, first_index), index, 4);
    row.pop(index);
    give_back_room(e, row, index);
    row.set(&TreeState::is_busy, 0);
    row.release_if_unused();
  });
}

}  // namespace

Type TreeRoots::type(Emitter& e) {
  return e.types.opaque(Kind::kCallTree, kBeforeCalls + (TreeRow::kLastIndex * sizeof(TreeCall)));
}

Value TreeRoots::tree(Emitter& e, const std::vector<std::string>& spans,
                      const std::vector<SourceRange>& ranges) {
  const std::optional<bool> in_go = is_of_goroutine(e);
  if (!in_go) {
    e.error("unsupported-probe"_tag, "calltree() cannot follow the goroutines of this function")
        .help("it needs Go 1.17 or later, and a function that is not written in assembly");
    return e.unknown();
  }
  const auto known = std::ranges::find_if(requests_, [&](const TreeRequest& request) {
    return request.probe == probe_ && request.spans == spans && request.is_of_goroutine == *in_go;
  });
  const Tree tree{.number = static_cast<uint32_t>(known - requests_.begin()), .is_of_goroutine = *in_go};
  if (known == requests_.end())
    requests_.push_back({.probe = probe_, .spans = spans, .is_of_goroutine = *in_go, .ranges = ranges});

  auto root = std::ranges::find(roots_, tree.number, [](const Root& each) { return each.tree.number; });
  if (root == roots_.end()) {
    const auto [at_entry, at_return] = e.span()->reserve(sizeof(Saved));
    root = roots_.insert(root, {.tree = tree,
                                .at_entry = at_entry,
                                .at_return = at_return,
                                .value = e.lasting_slot("calltree", type(e)->size)});
    fit_slot(e, root->value, type(e));
  }
  // It is counted once, however often the body uses it.
  const Address is_counted = root->at_return + offsetof(Saved, is_counted);
  e.when(e.bit_and(e.load(root->value + offsetof(CallTree, is_cut), 4), e.equal(e.load(is_counted), 0)), [&] {
    e.store(is_counted, 1);
    e.atomic(mir::Op::kAtomicAdd, e.unit.loss_counters({Cause::kTreeCut}, e.program().name, {}, {}), 1);
  });
  return memory_value(type(e), root->value);
}

void TreeRoots::open(const SpanPair& pair, Word site, Word is_tail_call) const {
  Emitter& e = pair.entry();
  for (const Root& root : roots_) {
    CallSide side(e, root.tree, pair.kind(), true);
    side.site = site;
    side.is_tail_call = is_tail_call;
    e.zero(root.at_entry, sizeof(Saved));
    const TreeRow row = TreeRow::find_or_add(side);
    e.when(row.pointer(), [&] {
      e.when(e.equal(row.get(&TreeState::is_busy), 0), [&] { open_in(side, row, root.at_entry); });
    });
  }
}

void TreeRoots::close(SpanPair& pair, Emitter& exit) const {
  Emitter& e = exit;
  for (const Root& root : roots_) {
    const CallSide side(e, root.tree, pair.kind(), false);
    e.zero(root.value, sizeof(CallTree));
    e.store(root.value, kBeforeCalls + sizeof(TreeCall), 4);
    e.store(root.value + offsetof(CallTree, is_cut), 1, 4);
    e.when(e.load(root.at_return + offsetof(Saved, has_row)), [&] {
      const TreeRow row = TreeRow::find(side);
      e.when(row.pointer(), [&] { close_in(e, row, root.at_return, root.value); });
    });

    e.store(root.value + offsetof(CallTree, pid), current_id(e, Id::kProcess), 4);
    e.store(root.value + offsetof(CallTree, tid), current_id(e, Id::kThread), 4);
    e.store(root.value + offsetof(CallTree, goroutine), side.goroutine());
    e.helper(BPF_FUNC_get_current_comm,
             {e.pointer_to(root.value + offsetof(CallTree, comm)), sizeof(CallTree::comm)});
    const Address own = root.value + sizeof(CallTree);
    e.store(own + kCallStart, pair.start());
    e.store(own + kCallDuration, pair.duration());
    e.store(own + kCallResult, side.result());
    e.store(own + kCallSite, site_index(e), 2);
    e.store(own + kCallFlags, TreeCall::kReturned, 2);
  }
}

}  // namespace sonde::lower
