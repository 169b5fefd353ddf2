#include <initializer_list>

#include "ast/parse.h"

namespace sonde::ast {
namespace {

// One overload for each kind of node, in the order of the source.
struct Children {
  const std::function<void(const Node&)>& visit;

  void each(std::initializer_list<NodeRef> nodes) const {
    for (const NodeRef node : nodes) {
      if (node != nullptr) visit(*node);
    }
  }
  void all(const std::vector<NodeRef>& nodes) const {
    for (const NodeRef node : nodes) visit(*node);
  }

  void operator()(const Integer& /*leaf*/) const {}
  void operator()(const Boolean& /*leaf*/) const {}
  void operator()(const String& /*leaf*/) const {}
  void operator()(const Parameter& /*leaf*/) const {}
  void operator()(const Variable& /*leaf*/) const {}
  void operator()(const Identifier& /*leaf*/) const {}
  void operator()(const Map& node) const { each({node.key}); }
  void operator()(const Call& node) const { all(node.arguments); }
  void operator()(const Unary& node) const { each({node.operand}); }
  void operator()(const Step& node) const { each({node.target}); }
  void operator()(const Binary& node) const { each({node.left, node.right}); }
  void operator()(const Field& node) const { each({node.object}); }
  void operator()(const Index& node) const { each({node.object, node.index}); }
  void operator()(const Cast& node) const { each({node.type.of, node.operand}); }
  void operator()(const TypeOperand& node) const { each({node.type.of}); }
  void operator()(const SizeOf& node) const { each({node.operand}); }
  void operator()(const TypeInfo& node) const { each({node.operand}); }
  void operator()(const OffsetOf& node) const { each({node.operand}); }
  void operator()(const Comptime& node) const { each({node.operand}); }
  void operator()(const Tuple& node) const { all(node.elements); }
  void operator()(const Record& node) const { all(node.elements); }
  void operator()(const Block& node) const {
    all(node.statements);
    each({node.value});
  }
  void operator()(const If& node) const { each({node.condition, node.then, node.otherwise}); }
  void operator()(const Assign& node) const { each({node.target, node.value}); }
  void operator()(const Let& node) const { each({node.type ? node.type->of : nullptr, node.value}); }
  void operator()(const For& node) const { each({node.over, node.stop, node.body}); }
  void operator()(const While& node) const { each({node.condition, node.body}); }
  void operator()(const Unroll& node) const { each({node.count, node.body}); }
  void operator()(const Jump& node) const { each({node.value}); }
};

}  // namespace

void for_each_child(const Node& node, const std::function<void(const Node&)>& visit) {
  std::visit(Children{visit}, node.data);
}

}  // namespace sonde::ast
