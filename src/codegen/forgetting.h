#pragma once

#include <llvm/IR/ValueHandle.h>

#include <vector>

namespace llvm {
class Function;
class Instruction;
}  // namespace llvm

// The verifier follows every path, and takes two for one where they meet only if it knows the same on
// both. After `if (a) { $x += 1; } if (b) { $x += 2; }` it knows four values of $x, and each further line
// doubles its work. No code relies on what it knows of a script's values, since any of them might be
// `arg0`. So they are XORed with a zero that it cannot see through:
//
// - where paths meet that bring different values;
// - where a variable is compared, so that only a copy is narrowed by the outcome;
// - as they are stored, if different paths write one slot of the stack, which lower.cpp does.
namespace sonde::codegen {

// A result with a mir::Meaning.
struct ScriptValue {
  llvm::WeakTrackingVH value;  // follows it as variables become SSA values
  unsigned readers = 0;        // where these add up to two, one's comparison could narrow the other's value
};

// Puts placeholders where values are to be forgotten. Variables must be in SSA form by now.
void plan_forgetting(const std::vector<ScriptValue>& values);
// The constant that a placeholder has turned out to hold, or null.
llvm::Value* forgotten_constant(llvm::Instruction& instruction);
// Replaces the placeholders that the optimiser has left with code.
void emit_forgetting(llvm::Function& function);

}  // namespace sonde::codegen
