// A jump reaches 32,767 instructions either way, and before Linux 6.6 there is no longer one. So a long
// function is cut into stretches, and a jump over many of them lands at the end of each on its way.

#include <llvm/ADT/MapVector.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/IR/CFG.h>
#include <llvm/IR/Function.h>
#include <llvm/IR/Instructions.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include <algorithm>
#include <cstddef>
#include <vector>

#include "codegen/ir_module.h"

namespace sonde::codegen {
namespace {

// A jump spans at most two stretches. The rest of its reach is for spills, and for the helpers that
// the verifier replaces with their code.
constexpr size_t kStretchInstructions = 6000;

using Stretch = std::vector<llvm::BasicBlock*>;

// A generous guess at the BPF instructions in a block.
size_t estimate(const llvm::BasicBlock& block) {
  size_t total = 0;
  for (const llvm::Instruction& instruction : block) {
    total += llvm::isa<llvm::CallInst>(instruction) ? 3 * instruction.getNumOperands() : 2;
  }
  return total;
}

std::vector<Stretch> cut_into_stretches(llvm::Function& function) {
  std::vector<Stretch> stretches;
  size_t size = kStretchInstructions;
  for (llvm::BasicBlock& block : function) {
    if (size >= kStretchInstructions) {
      stretches.emplace_back();
      size = 0;
    }
    stretches.back().push_back(&block);
    size += estimate(block);
  }
  return stretches;
}

// Gives the jumps that leave stretch `from` and pass its neighbour `next` a landing inside that one.
void add_landings(std::vector<Stretch>& stretches, size_t from, size_t next,
                  llvm::DenseMap<const llvm::BasicBlock*, size_t>& stretch_of) {
  llvm::MapVector<llvm::BasicBlock*, llvm::SmallSetVector<llvm::BasicBlock*, 4>> sources_by_target;
  for (llvm::BasicBlock* block : stretches[from]) {
    for (llvm::BasicBlock* target : llvm::successors(block)) {
      const size_t end = stretch_of[target];
      if (next > from ? end > next : end < next) sources_by_target[target].insert(block);
    }
  }
  for (const auto& [target, sources] : sources_by_target) {
    llvm::BasicBlock* landing = llvm::SplitBlockPredecessors(target, sources.getArrayRef(), ".far");
    landing->moveAfter(stretches[next].back());
    stretches[next].push_back(landing);
    stretch_of[landing] = next;
  }
}

}  // namespace

void shorten_jumps(llvm::Function& function) {
  std::vector<Stretch> stretches = cut_into_stretches(function);
  if (stretches.size() <= 2) return;
  llvm::DenseMap<const llvm::BasicBlock*, size_t> stretch_of;
  for (size_t i = 0; i < stretches.size(); ++i) {
    for (const llvm::BasicBlock* block : stretches[i]) stretch_of[block] = i;
  }
  for (size_t i = 0; i + 1 < stretches.size(); ++i) add_landings(stretches, i, i + 1, stretch_of);
  for (size_t i = stretches.size() - 1; i > 0; --i) add_landings(stretches, i, i - 1, stretch_of);
}

}  // namespace sonde::codegen
