#include "mir/builder.h"

#include <algorithm>
#include <bit>
#include <limits>
#include <optional>
#include <utility>

namespace sonde::mir {
namespace {

constexpr uint32_t kForever = std::numeric_limits<uint32_t>::max();

uint64_t fold(Op op, uint64_t a, uint64_t b, bool is_signed) {
  const uint64_t bias = is_signed ? uint64_t{1} << 63 : 0;
  switch (op) {
    case Op::kAdd:
      return a + b;
    case Op::kSubtract:
      return a - b;
    case Op::kMultiply:
      return a * b;
    case Op::kDivide:
      return a / b;
    case Op::kRemainder:
      return a % b;
    case Op::kAnd:
      return a & b;
    case Op::kOr:
      return a | b;
    case Op::kXor:
      return a ^ b;
    case Op::kShiftLeft:
      return a << b;
    case Op::kShiftRight:
      return a >> b;
    case Op::kShiftRightSigned:
      return static_cast<uint64_t>(static_cast<int64_t>(a) >> b);
    case Op::kEqual:
      return a == b ? 1 : 0;
    case Op::kNotEqual:
      return a != b ? 1 : 0;
    case Op::kLess:
      return (a ^ bias) < (b ^ bias) ? 1 : 0;
    case Op::kLessEqual:
      return (a ^ bias) <= (b ^ bias) ? 1 : 0;
    default:
      std::unreachable();
  }
}

// The operand that the operation leaves as it is, if there is one.
std::optional<Word> identity(Op op, Word left, Word right) {
  switch (op) {
    case Op::kAdd:
    case Op::kOr:
    case Op::kXor:
      if (left.is(0)) return right;
      [[fallthrough]];
    case Op::kSubtract:
    case Op::kShiftLeft:
    case Op::kShiftRight:
    case Op::kShiftRightSigned:
      return right.is(0) ? std::optional(left) : std::nullopt;
    case Op::kMultiply:
    case Op::kDivide:
      return right.is(1) ? std::optional(left) : std::nullopt;
    default:
      return std::nullopt;
  }
}

}  // namespace

Builder::Scope::Scope(Builder& builder) : builder_(builder) { builder_.scopes_.emplace_back(); }

Builder::Scope::~Scope() {
  for (const uint32_t slot : builder_.scopes_.back()) builder_.routine_.slots[slot].last = builder_.clock_;
  builder_.scopes_.pop_back();
}

Builder::Builder(std::string name) : scopes_(1) {
  routine_.functions.push_back({.name = std::move(name)});
  new_block("entry");
}

Routine Builder::finish() {
  for (uint32_t function = 0; function < routine_.functions.size(); ++function) {
    for (uint32_t block = 0; block < routine_.functions[function].blocks.size(); ++block) {
      const std::vector<Instruction>& code = routine_.functions[function].blocks[block].instructions;
      if (!code.empty() && group_of(code.back().op) == OpGroup::kTerminator) continue;
      position_ = {.function = function, .block = block};
      emit({.op = Op::kReturn}, {0});
    }
  }
  return std::move(routine_);
}

Address Builder::slot_in(size_t scope, std::string name, uint32_t size) {
  const auto id = static_cast<uint32_t>(routine_.slots.size());
  routine_.slots.push_back(
      {.name = std::move(name), .size = std::max((size + 7) & ~7U, 8U), .first = clock_++, .last = kForever});
  scopes_[scope].push_back(id);
  return {.base = Address::Base::kSlot, .id = id};
}

Address Builder::lasting_slot(std::string name, uint32_t size) {
  const Address address = slot_in(0, std::move(name), size);
  routine_.slots[address.id].first = 0;
  return address;
}

Address Builder::flag_slot(std::string name) {
  const Address address = lasting_slot(std::move(name), 8);
  const Position here = std::exchange(position_, {});
  std::vector<Instruction>& entry = routine_.functions[0].blocks[0].instructions;
  const auto earlier = static_cast<std::ptrdiff_t>(entry.size());
  store(address, 0);
  std::rotate(entry.begin(), entry.begin() + earlier, entry.end());
  position_ = here;
  return address;
}

Address Builder::word_slot(std::string name, Word initial) {
  const Address address = slot(std::move(name), 8);
  store(address, initial);
  return address;
}

void Builder::keep_in_frame(Address address) {
  if (address.base == Address::Base::kSlot) routine_.slots[address.id].needs_frame = true;
}

void Builder::give_meaning(Word word, Meaning meaning) {
  if (word.is_constant()) return;
  std::vector<Meaning>& meanings = routine_.meanings;
  if (meanings.size() <= word.reg().id) meanings.resize(word.reg().id + 1);
  meanings[word.reg().id] = std::max(meanings[word.reg().id], meaning);
}

Word Builder::argument(uint32_t index) {
  if (position_.function == 0) routine_.argument_count = std::max(routine_.argument_count, index + 1);
  return produce({.op = Op::kArgument, .immediate = index});
}

Word Builder::context_pointer() { return produce({.op = Op::kContext}); }

Word Builder::cpu() { return produce({.op = Op::kCpu}); }

Word Builder::binary(Op op, Word left, Word right, bool is_signed) {
  if (left.is_constant() && right.is_constant()) return fold(op, left.value(), right.value(), is_signed);
  if (const std::optional<Word> same = identity(op, left, right)) return *same;
  return produce({.op = op, .is_signed = is_signed}, {left, right});
}

Word Builder::select(Word condition, Word yes, Word no) {
  if (condition.is_constant()) return condition.is(0) ? no : yes;
  return produce({.op = Op::kSelect}, {condition, yes, no});
}

Word Builder::extend(Word value, uint32_t size, bool is_signed) {
  if (size >= 8) return value;
  const uint32_t unused_bits = 64 - (size * 8);
  if (value.is_constant()) return shift_right(shift_left(value, unused_bits), unused_bits, is_signed);
  return produce({.op = Op::kExtend, .is_signed = is_signed, .size = size}, {value});
}

Word Builder::byte_swap(Word value, uint32_t size) {
  if (size == 1) return extend(value, 1, false);
  if (value.is_constant()) return std::byteswap(value.value()) >> (64 - (size * 8));
  return produce({.op = Op::kByteSwap, .size = size}, {value});
}

Word Builder::opaque(Word value) {
  return value.is_constant() ? value : produce({.op = Op::kOpaque}, {value});
}

Word Builder::scalar(Word pointer) {
  return pointer.is_constant() ? pointer : produce({.op = Op::kScalar}, {pointer});
}

Word Builder::at_most(Word value, uint64_t limit) {
  if (value.is_constant()) return std::min(value.value(), limit);
  const Word hidden = opaque(value);
  const Address bounded = slot("bounded", 8);
  routine_.slots[bounded.id].is_tracked = true;
  when(less(limit, hidden), [&] { store(bounded, limit); }, [&] { store(bounded, opaque(hidden)); });
  return opaque(load(bounded));
}

Address Builder::at(Word pointer, int64_t offset) {
  return {.base = Address::Base::kReg, .id = pointer.reg().id, .offset = offset};
}

Address Builder::indexed(Address address, Word offset) {
  if (offset.is_constant()) return address + offset.signed_value();
  keep_in_frame(address);
  return at(add(pointer_to(address), offset));
}

Word Builder::pointer_to(Address address) {
  if (address.base == Address::Base::kReg && address.offset == 0) return Reg{address.id};
  return produce({.op = Op::kAddress, .address = address});
}

Word Builder::map(uint32_t index) { return produce({.op = Op::kMap, .immediate = index}); }

Word Builder::load(Address address, uint32_t size, bool is_signed) {
  return produce({.op = Op::kLoad, .is_signed = is_signed, .size = size, .address = address});
}

void Builder::store(Address address, Word value, uint32_t size) {
  emit({.op = Op::kStore, .size = size, .address = address}, {value});
}

void Builder::copy(Address to, Address from, uint32_t size) {
  if (size > 0) emit({.op = Op::kCopy, .size = size, .address = to, .source = from});
}

void Builder::zero(Address address, uint32_t size) {
  if (size > 0) emit({.op = Op::kZero, .size = size, .address = address});
}

void Builder::atomic(Op op, Address address, Word value) {
  emit({.op = op, .size = 8, .address = address}, {value});
}

Word Builder::fetch_add(Address address, Word value) {
  return produce({.op = Op::kAtomicAdd, .size = 8, .address = address}, {value});
}

Word Builder::compare_exchange(Address address, Word expected, Word desired) {
  return produce({.op = Op::kCompareExchange, .size = 8, .address = address}, {expected, desired});
}

Word Builder::helper(uint32_t id, const std::vector<Word>& arguments) {
  return produce({.op = Op::kHelper, .immediate = id}, arguments);
}

Word Builder::pure_helper(uint32_t id, const std::vector<Word>& arguments) {
  return produce({.op = Op::kHelper, .is_pure = true, .immediate = id}, arguments);
}

Word Builder::call(uint32_t routine, const std::vector<Word>& arguments) {
  return produce({.op = Op::kCall, .immediate = routine}, arguments);
}

Word Builder::call_external(uint32_t external, const std::vector<Word>& arguments) {
  return produce({.op = Op::kExternal, .immediate = external}, arguments);
}

uint32_t Builder::new_block(std::string name) {
  std::vector<Block>& blocks = routine_.functions[position_.function].blocks;
  blocks.push_back({.name = std::move(name)});
  return static_cast<uint32_t>(blocks.size() - 1);
}

void Builder::jump(uint32_t block) { terminate({.op = Op::kJump, .immediate = block}); }

void Builder::branch(Word condition, uint32_t yes, uint32_t no) {
  if (condition.is_constant()) {
    jump(condition.is(0) ? no : yes);
  } else {
    terminate({.op = Op::kBranch, .otherwise = no, .immediate = yes}, {condition});
  }
}

void Builder::leave(Word result) { terminate({.op = Op::kReturn}, {result}); }

void Builder::when(Word condition, const Code& yes, const Code& no) {
  if (condition.is_constant()) {
    if (const Code& side = condition.is(0) ? no : yes) side();
    return;
  }
  const uint32_t then_block = new_block("then");
  const uint32_t else_block = no ? new_block("else") : 0;
  const uint32_t done = new_block("done");
  emit({.op = Op::kBranch, .otherwise = no ? else_block : done, .immediate = then_block}, {condition});
  move_to(then_block);
  yes();
  emit({.op = Op::kJump, .immediate = done});
  if (no) {
    move_to(else_block);
    no();
    emit({.op = Op::kJump, .immediate = done});
  }
  move_to(done);
}

Word Builder::choose(Word condition, const Computation& yes, const Computation& no) {
  if (condition.is_constant()) return condition.is(0) ? no() : yes();
  const Address result = slot("choice", 8);
  when(condition, [&] { store(result, yes()); }, [&] { store(result, no()); });
  return load(result);
}

void Builder::leave_if(Word condition, Word result) {
  when(condition, [&] { leave(result); });
}

void Builder::discard(const Code& code) {
  const Position live = position_;
  move_to(new_block("unused"));
  code();
  position_ = live;
}

void Builder::repeat(uint32_t count, const std::function<void(Word index, uint32_t done)>& body) {
  const Address counter = word_slot("turn", 0);
  routine_.slots[counter.id].is_tracked = true;
  const uint32_t head = new_block("repeat");
  const uint32_t done = new_block("done");
  jump(head);
  move_to(head);
  const Word index = opaque(load(counter));
  body(index, done);
  const Word next = add(index, 1);
  store(counter, next);
  branch(less(next, count), head, done);
  move_to(done);
}

void Builder::loop(Word count, const std::function<void(Word index)>& body) {
  const uint32_t function = callback("loop", [&] { body(extend(argument(0), 4, false)); });
  // Linux 6.12 fails to load a call that it knows to have no turns, as it drops the callback but not the
  // call.
  when(count, [&] { produce({.op = Op::kLoop, .immediate = function}, {count}); });
}

void Builder::each_row(uint32_t map_index, const std::function<void(Word key, Word value)>& body) {
  const bool is_outermost = !before_rows_;
  if (is_outermost) before_rows_ = position_;
  const uint32_t function = callback("row", [&] {
    const Word key = argument(0);
    body(key, argument(1));
  });
  if (is_outermost) position_ = std::exchange(before_rows_, std::nullopt).value_or(position_);
  produce({.op = Op::kEachRow, .immediate = function}, {map(map_index)});
}

void Builder::before_rows(const Code& code) {
  const Position here = std::exchange(position_, before_rows_.value_or(position_));
  code();
  if (before_rows_) before_rows_ = std::exchange(position_, here);
}

uint32_t Builder::callback(const char* kind, const Code& body) {
  const Position outer = position_;
  const auto function = static_cast<uint32_t>(routine_.functions.size());
  routine_.functions.push_back(
      {.name = routine_.functions[0].name + "_" + kind + std::to_string(function), .caller = outer.function});
  position_.function = function;
  move_to(new_block("entry"));
  ++callback_depth_;
  {
    const Scope scope(*this);
    body();
  }
  --callback_depth_;
  emit({.op = Op::kReturn}, {0});
  position_ = outer;
  return function;
}

Reg Builder::to_reg(Word word) {
  return word.is_constant() ? produce({.op = Op::kConstant, .immediate = word.value()}).reg() : word.reg();
}

void Builder::emit(Instruction instruction, const std::vector<Word>& operands) {
  instruction.operands.reserve(operands.size());
  for (const Word operand : operands) instruction.operands.push_back(to_reg(operand));
  instruction.location = location_;
  ++instruction_count_;
  routine_.functions[position_.function].blocks[position_.block].instructions.push_back(
      std::move(instruction));
}

Word Builder::produce(Instruction instruction, const std::vector<Word>& operands) {
  const Reg result{++routine_.register_count};
  instruction.result = result;
  emit(std::move(instruction), operands);
  return result;
}

void Builder::terminate(Instruction instruction, const std::vector<Word>& operands) {
  emit(std::move(instruction), operands);
  move_to(new_block("unreachable"));
}

}  // namespace sonde::mir
