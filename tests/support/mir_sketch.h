#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "mir/mir.h"

namespace sonde::mir {

// Writes a routine instruction by instruction, with none of the builder's folding or bookkeeping.
class Sketch {
 public:
  explicit Sketch(std::string name = "probe") {
    routine.hook = artifact::Hook::kBegin;
    routine.no_frame_counter = {.base = Address::Base::kGlobal};
    routine.functions.push_back({.name = std::move(name), .blocks = {{.name = "start"}}});
  }

  Address slot(Slot slot) {
    routine.slots.push_back(std::move(slot));
    return {.id = static_cast<uint32_t>(routine.slots.size() - 1)};
  }
  Address slot(uint32_t size, uint32_t first = 0, uint32_t last = 1) {
    return slot({.name = "slot", .size = size, .first = first, .last = last});
  }

  uint32_t block() {
    std::vector<Block>& blocks = routine.functions[function].blocks;
    blocks.push_back({.name = "block"});
    return blocks.size() - 1;
  }

  void add(Instruction instruction) {
    routine.functions[function].blocks[current].instructions.push_back(std::move(instruction));
  }
  Reg value(Instruction instruction) {
    const Reg result = instruction.result = {++routine.register_count};
    add(std::move(instruction));
    return result;
  }

  Reg number(uint64_t immediate) { return value({.op = Op::kConstant, .immediate = immediate}); }
  Reg binary(Op op, Reg left, Reg right) { return value({.op = op, .operands = {left, right}}); }
  Reg address(Address place) { return value({.op = Op::kAddress, .address = place}); }
  Reg load(Address place, uint32_t size = 8) {
    return value({.op = Op::kLoad, .size = size, .address = place});
  }
  void store(Address place, Reg stored, uint32_t size = 8) {
    add({.op = Op::kStore, .size = size, .address = place, .operands = {stored}});
  }
  Reg helper(uint64_t id, std::vector<Reg> arguments = {}) {
    return value({.op = Op::kHelper, .immediate = id, .operands = std::move(arguments)});
  }
  void jump(uint32_t target) { add({.op = Op::kJump, .immediate = target}); }
  void branch(Reg condition, uint32_t then, uint32_t otherwise) {
    add({.op = Op::kBranch, .otherwise = otherwise, .immediate = then, .operands = {condition}});
  }
  void finish(Reg result) { add({.op = Op::kReturn, .operands = {result}}); }

  template <typename Body>
  void when(Reg condition, Body body) {
    const uint32_t then = block();
    const uint32_t join = block();
    branch(condition, then, join);
    current = then;
    body();
    jump(join);
    current = join;
  }

  template <typename Body>
  void repeat(uint64_t times, Body body) {
    const uint32_t callback = routine.functions.size();
    routine.functions.push_back({.name = "callback", .blocks = {{.name = "start"}}, .caller = function});
    add({.op = Op::kLoop, .immediate = callback, .operands = {number(times)}});
    const uint32_t caller = std::exchange(function, callback);
    const uint32_t resume = std::exchange(current, 0);
    body();
    finish(number(0));
    function = caller;
    current = resume;
  }

  Routine routine;
  uint32_t function = 0;
  uint32_t current = 0;
};

}  // namespace sonde::mir
