#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "mir/mir.h"

namespace sonde::mir {

// A register or a constant. The builder folds constants by the rules that the kernel runs by, so
// "known at compile time" means nothing more than that a Word came out constant.
class Word {
 public:
  Word() = default;
  Word(Reg reg) : reg_(reg) {}
  template <std::integral T>
  Word(T value) : value_(static_cast<uint64_t>(value)) {}

  [[nodiscard]] bool is_constant() const { return !reg_; }
  [[nodiscard]] bool is(uint64_t wanted) const { return is_constant() && value_ == wanted; }
  [[nodiscard]] uint64_t value() const { return value_; }
  [[nodiscard]] int64_t signed_value() const { return static_cast<int64_t>(value_); }
  [[nodiscard]] Reg reg() const { return reg_; }

 private:
  Reg reg_;
  uint64_t value_ = 0;
};

// Builds one routine. Code after a jump or a return lands in a block that nothing reaches.
class Builder {
 public:
  using Code = std::function<void()>;
  using Computation = std::function<Word()>;
  struct Position {
    uint32_t function = 0;
    uint32_t block = 0;
  };

  // Slots made while a Scope is the innermost end with it.
  class Scope {
   public:
    explicit Scope(Builder& builder);
    ~Scope();
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;

   private:
    Builder& builder_;
  };

  explicit Builder(std::string name);
  Routine finish();
  Routine& routine() { return routine_; }
  [[nodiscard]] size_t instruction_count() const { return instruction_count_; }
  void set_location(uint32_t location) { location_ = location; }

  Address slot(std::string name, uint32_t size) { return slot_in(scope_depth(), std::move(name), size); }
  Address slot_in(size_t scope, std::string name, uint32_t size);
  // A slot that is alive from the routine's start to its end, wherever it is asked for.
  Address lasting_slot(std::string name, uint32_t size);
  // A lasting word that is zero at the routine's start.
  Address flag_slot(std::string name);
  Address word_slot(std::string name, Word initial);
  [[nodiscard]] size_t scope_depth() const { return scopes_.size() - 1; }
  void keep_in_frame(Address address);

  void give_meaning(Word word, Meaning meaning);

  Word argument(uint32_t index);
  Word context_pointer();
  Word cpu();

  Word binary(Op op, Word left, Word right, bool is_signed = false);
  Word add(Word a, Word b) { return binary(Op::kAdd, a, b); }
  Word subtract(Word a, Word b) { return binary(Op::kSubtract, a, b); }
  Word multiply(Word a, Word b) { return binary(Op::kMultiply, a, b); }
  Word bit_and(Word a, Word b) { return binary(Op::kAnd, a, b); }
  Word bit_or(Word a, Word b) { return binary(Op::kOr, a, b); }
  Word bit_xor(Word a, Word b) { return binary(Op::kXor, a, b); }
  Word shift_left(Word a, Word b) { return binary(Op::kShiftLeft, a, b); }
  Word shift_right(Word a, Word b, bool is_signed = false) {
    return binary(is_signed ? Op::kShiftRightSigned : Op::kShiftRight, a, b);
  }
  Word equal(Word a, Word b) { return binary(Op::kEqual, a, b); }
  Word not_equal(Word a, Word b) { return binary(Op::kNotEqual, a, b); }
  Word less(Word a, Word b, bool is_signed = false) { return binary(Op::kLess, a, b, is_signed); }
  Word is_negative(Word a) { return less(a, 0, true); }
  Word select(Word condition, Word yes, Word no);
  Word extend(Word value, uint32_t size, bool is_signed);
  Word byte_swap(Word value, uint32_t size);
  Word opaque(Word value);
  Word scalar(Word pointer);
  // The lesser of the two, unsigned, in a form that proves the bound to the verifier.
  Word at_most(Word value, uint64_t limit);

  static Address at(Word pointer, int64_t offset = 0);
  // `address` plus an offset that the caller has bounded.
  Address indexed(Address address, Word offset);
  Word pointer_to(Address address);
  Word map(uint32_t index);
  Word load(Address address, uint32_t size = 8, bool is_signed = false);
  void store(Address address, Word value, uint32_t size = 8);
  void copy(Address to, Address from, uint32_t size);
  void zero(Address address, uint32_t size);
  void atomic(Op op, Address address, Word value);
  Word fetch_add(Address address, Word value);
  Word compare_exchange(Address address, Word expected, Word desired);

  Word helper(uint32_t id, const std::vector<Word>& arguments = {});
  Word pure_helper(uint32_t id, const std::vector<Word>& arguments = {});
  Word call(uint32_t routine, const std::vector<Word>& arguments);
  Word call_external(uint32_t external, const std::vector<Word>& arguments);

  uint32_t new_block(std::string name);
  [[nodiscard]] Position position() const { return position_; }
  void move_to(Position position) { position_ = position; }
  void move_to(uint32_t block) { position_.block = block; }
  void jump(uint32_t block);
  void branch(Word condition, uint32_t yes, uint32_t no);
  void leave(Word result);

  // With a constant condition these build only the side that runs.
  void when(Word condition, const Code& yes, const Code& no = nullptr);
  Word choose(Word condition, const Computation& yes, const Computation& no);
  void leave_if(Word condition, Word result);
  // Builds code that never runs, for its types alone.
  void discard(const Code& code);

  // A loop that the verifier walks turn by turn: for few turns. Registers stay usable in `body`.
  void repeat(uint32_t count, const std::function<void(Word index, uint32_t done)>& body);
  // Callbacks, which the verifier walks once. Only slots reach into `body`, and leave(1) stops them.
  void loop(Word count, const std::function<void(Word index)>& body);
  void each_row(uint32_t map_index, const std::function<void(Word key, Word value)>& body);
  // Builds code that runs just before the outermost each_row() around here, if any. Only lasting slots
  // reach out of it.
  void before_rows(const Code& code);
  [[nodiscard]] uint32_t callback_depth() const { return callback_depth_; }

 private:
  Reg to_reg(Word word);
  void emit(Instruction instruction, const std::vector<Word>& operands = {});
  Word produce(Instruction instruction, const std::vector<Word>& operands = {});
  void terminate(Instruction instruction, const std::vector<Word>& operands = {});
  uint32_t callback(const char* kind, const Code& body);

  Routine routine_;
  Position position_;
  std::optional<Position> before_rows_;
  std::vector<std::vector<uint32_t>> scopes_;
  uint32_t clock_ = 0;
  uint32_t location_ = 0;
  uint32_t callback_depth_ = 0;
  size_t instruction_count_ = 0;
};

}  // namespace sonde::mir
