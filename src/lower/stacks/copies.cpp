#include "lower/stacks/copies.h"

#include <cstddef>

#include "arch/arch.h"
#include "lower/stacks/rules.h"
#include "lower/stacks/subject.h"
#include "lower/values/events.h"

namespace sonde::lower {
namespace {

using State = WalkState;

constexpr uint32_t kPage = arch::kSmallestPage;
constexpr uint32_t kFields = sizeof(abi::RecordHeader);
constexpr uint32_t kBytes = kFields + sizeof(abi::MemoryPiece);
// A large frame's pages are mostly untouched, so more are tried than are sent.
constexpr uint32_t kMostSentPages = 32;
constexpr uint32_t kMostTriedPages = 512;

void send_piece(Emitter& e, Address piece, Word owner, Word address, Word size) {
  e.store(piece + kFields + offsetof(abi::MemoryPiece, owner), owner);
  e.store(piece + kFields + offsetof(abi::MemoryPiece, address), address);
  send_record(e, {.kind = Action::Kind::kMemory}, piece, e.add(size, kBytes));
}

}  // namespace

Address make_piece_slot(Emitter& e) {
  const Address piece = e.slot("piece", kBytes + kPage);
  e.keep_in_frame(piece);
  return piece;
}

Word send_next_piece(const Walk& walk, Address piece, Word owner) {
  Emitter& e = walk.e;
  const Word from = walk[&State::copy_from];
  const Word page_end = e.add(e.bit_or(from, kPage - 1), 1);
  const Word end = walk[&State::copy_end];
  walk.set(&State::copy_from, e.select(e.less(end, page_end), end, page_end));
  const Word last = e.bit_and(e.opaque(e.subtract(e.subtract(walk[&State::copy_from], from), 1)), kPage - 1);
  const Word size = e.add(last, 1);
  const Word was_read = e.equal(walk.read(piece + kBytes, size, from), 0);
  e.when(was_read, [&] { send_piece(e, piece, owner, from, size); });
  return was_read;
}

void send_stack(const Walk& walk, Address piece, Word owner, Word sp) {
  Emitter& e = walk.e;
  const Address owner_slot = e.word_slot("owner", owner);
  walk.set(&State::copy_from, e.subtract(sp, arch::kRedZone));
  walk.set(&State::copy_end, UINT64_MAX);
  e.when(find_mapping(walk, sp), [&] { walk.set(&State::copy_end, walk[&State::end]); });
  walk.set(&State::count, 0);
  e.loop(kMostTriedPages, [&](Word) {
    e.leave_if(e.equal(e.less(walk[&State::copy_from], walk[&State::copy_end]), 0), 1);
    walk.set(&State::count, e.add(walk[&State::count], send_next_piece(walk, piece, e.load(owner_slot))));
    e.leave_if(e.equal(walk[&State::count], kMostSentPages), 1);
  });
  if (!has_uprobes(e)) return;
  walk.set(&State::returns, walk[&State::first_return]);
  e.loop(kMostPendingReturns, [&](Word index) {
    const Word pending = walk[&State::returns];
    e.leave_if(e.equal(pending, 0), 1);
    e.store(piece + kBytes, peek_field(e, pending, kPendingReturn, "stack"));
    e.store(piece + kBytes + 8, peek_field(e, pending, kPendingReturn, "orig_ret_vaddr"));
    walk.set(&State::returns, peek_field(e, pending, kPendingReturn, "next"));
    send_piece(e, piece, e.load(owner_slot), e.add(e.multiply(index, 16), abi::kPendingReturns), 16);
  });
}

}  // namespace sonde::lower
