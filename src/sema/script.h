#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "ast/ast.h"
#include "base/diagnostics.h"
#include "builtins/builtin.h"
#include "lower/core/inference.h"
#include "lower/trees/tree_row.h"
#include "types/catalog.h"

namespace sonde::sema {

// Limits on what macros and unroll may make of a script.
inline constexpr uint32_t kDeepestExpansion = 200;
inline constexpr uint32_t kDeepestEvaluation = 1200;
inline constexpr uint64_t kMostExpandedNodes = 600'000;
inline constexpr size_t kMostInstructions = 1'500'000;
inline constexpr uint64_t kMostUnrolls = 10'000;
// The kernel allows eight call frames, and builtins need two of them.
inline constexpr uint32_t kDeepestLoop = 5;

// What sema keeps from one pass to the next.
class Script {
 public:
  // A node in one expansion of its macro, in one program.
  using Occurrence = std::pair<uint32_t, const void*>;

  // The sites that lack a field of the arguments.
  struct MissingField {
    std::string name;
    std::set<std::string> sites;
    bool is_found = false;  // at some other site
    std::vector<Diagnostic::Note> notes;
  };
  struct Define {
    std::string text;
    ast::NodeRef body = nullptr;  // null if the text is no expression
  };

  Script(const ast::Program& program, Sources& sources, types::Catalog& catalog)
      : program(program), sources(sources), inference(catalog.table()), catalog_(catalog) {}

  // Null if there is no such #define.
  const Define* find_define(const std::string& name);
  // The expression that the node stands for, if it is the name of a #define that no builtin hides.
  ast::NodeRef define_body(const ast::Node& node);

  // Numbers an expansion of a macro, or a program. The occurrences inside it begin with this number.
  uint32_t instance(Occurrence occurrence) {
    return instances_.try_emplace(occurrence, instances_.size() + 1).first->second;
  }
  lower::Inferred& type_of(Occurrence occurrence) { return types_[occurrence]; }

  const ast::Program& program;
  Sources& sources;
  lower::Inference inference;
  std::map<std::string, std::vector<const ast::Macro*>, std::less<>> macros;
  std::set<std::string> maps_of_absent_probes;
  std::vector<lower::TreeRequest> trees;
  std::deque<ast::AttachPoint> spans_in_trees;
  // Before bpftrace 0.22 a variable lasted to the end of its probe. In a script that still writes `->`,
  // one that is used after its block is therefore declared at the start of that program, with a warning.
  std::map<uint32_t, std::map<std::string, SourceRange>> hoisted_variables;
  std::unordered_map<ast::NodeRef, bool> may_assign;

  // For each program, the stacks that it unwinds too often for the verifier. Their uses share one value.
  struct StackCall {
    const builtins::Builtin* builtin = nullptr;
    std::vector<lower::Value> arguments;
    SourceRange range;
  };
  std::map<uint32_t, std::map<std::string, StackCall>> shared_stacks;

  // An `if comptime` that asks about inferred types waits until they have settled.
  std::map<Occurrence, bool> decisions;
  bool may_decide = false;

  // Of the current pass:
  std::map<SourceRange, MissingField> missing_fields;  // by where the script reads it
  bool is_undecided = false;
  bool has_given_up = false;
  uint64_t expanded_nodes = 0;

 private:
  types::Catalog& catalog_;
  std::map<std::string, Define> defines_;
  ast::Program define_nodes_;
  std::map<Occurrence, uint32_t> instances_;
  std::map<Occurrence, lower::Inferred> types_;
};

}  // namespace sonde::sema
