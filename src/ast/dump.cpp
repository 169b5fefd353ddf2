#include "ast/dump.h"

#include <utility>

#include "ast/parse.h"
#include "base/json.h"

namespace sonde::ast {
namespace {

std::string spell(const TypeName& type) {
  std::string text =
      type.of != nullptr ? "typeof" : type.keyword + (type.keyword.empty() ? "" : " ") + type.name;
  for (const TypeName::Suffix& suffix : type.suffixes) {
    text += suffix.is_pointer ? "*" : fmt::format("[{}]", suffix.count ? std::to_string(*suffix.count) : "");
  }
  return text;
}

std::string joined(const std::vector<Name>& names, std::string_view separator) {
  std::string text;
  for (const Name& name : names) text.append(text.empty() ? "" : separator).append(name.text);
  return text;
}

// Describes a node without its children.
struct Label {
  std::string operator()(const Integer& node) const { return std::to_string(node.value); }
  std::string operator()(const Boolean& node) const { return node.value ? "true" : "false"; }
  std::string operator()(const String& node) const {
    std::string text;
    append_json_string(text, node.value);
    return text;
  }
  std::string operator()(const Parameter& node) const {
    return node.index == 0 ? "$#" : fmt::format("${}", node.index);
  }
  std::string operator()(const Variable& node) const { return node.name; }
  std::string operator()(const Identifier& node) const { return node.name; }
  std::string operator()(const Map& node) const { return node.name; }
  std::string operator()(const Call& node) const { return node.name.text + "()"; }
  std::string operator()(const Unary& node) const {
    switch (node.op) {
      case UnaryOp::kNegate:
        return "negate";
      case UnaryOp::kNot:
        return "not";
      case UnaryOp::kComplement:
        return "complement";
      case UnaryOp::kDereference:
        return "dereference";
      case UnaryOp::kAddressOf:
        return "address";
    }
    std::unreachable();
  }
  std::string operator()(const Step& node) const {
    return fmt::format("{}{}", node.is_prefix ? "pre" : "post", node.is_increment ? "++" : "--");
  }
  std::string operator()(const Binary& node) const { return std::string(spelling(node.op)); }
  std::string operator()(const Field& node) const { return "." + node.name.text; }
  std::string operator()(const Index& /*node*/) const { return "[]"; }
  std::string operator()(const Cast& node) const { return fmt::format("cast<{}>", spell(node.type)); }
  std::string operator()(const TypeOperand& node) const { return fmt::format("<{}>", spell(node.type)); }
  std::string operator()(const SizeOf& /*node*/) const { return "sizeof"; }
  std::string operator()(const TypeInfo& /*node*/) const { return "typeinfo"; }
  std::string operator()(const OffsetOf& node) const { return "offsetof ." + joined(node.path, "."); }
  std::string operator()(const Comptime& /*node*/) const { return "comptime"; }
  std::string operator()(const Tuple& /*node*/) const { return "tuple"; }
  std::string operator()(const Record& node) const {
    return fmt::format("record<{}>", joined(node.names, ","));
  }
  std::string operator()(const Block& node) const { return node.value != nullptr ? "block-value" : "block"; }
  std::string operator()(const If& node) const { return node.is_ternary ? "?:" : "if"; }
  std::string operator()(const Assign& node) const {
    return node.target == nullptr ? "discard" : fmt::format("{}=", node.op ? spelling(*node.op) : "");
  }
  std::string operator()(const Let& node) const {
    return fmt::format("let {}{}", node.name.text, node.type ? fmt::format("<{}>", spell(*node.type)) : "");
  }
  std::string operator()(const For& node) const { return "for " + node.variable.text; }
  std::string operator()(const While& /*node*/) const { return "while"; }
  std::string operator()(const Unroll& /*node*/) const { return "unroll"; }
  std::string operator()(const Jump& node) const {
    switch (node.kind) {
      case Jump::Kind::kBreak:
        return "break";
      case Jump::Kind::kContinue:
        return "continue";
      case Jump::Kind::kReturn:
        return "return";
    }
    std::unreachable();
  }
};

void append_tree(std::string& out, const Node& node, size_t depth) {
  out.append(2 * depth, ' ').append(std::visit(Label{}, node.data)) += '\n';
  for_each_child(node, [&](const Node& child) { append_tree(out, child, depth + 1); });
}

}  // namespace

std::string dump(const Node& node) {
  const std::string label = std::visit(Label{}, node.data);
  std::string children;
  for_each_child(node, [&](const Node& child) { children.append(" ").append(dump(child)); });
  return children.empty() ? label : fmt::format("({}{})", label, children);
}

std::string dump(const Program& program, const Sources& sources) {
  std::string out;
  for (const SourceRange range : program.c_definitions) out += fmt::format("c {}\n", sources.text(range));
  for (const Name& header : program.c_headers) out += fmt::format("import {}\n", header.text);
  for (const Name& source : program.c_sources) out += fmt::format("import {}\n", source.text);
  for (const Setting& setting : program.settings) {
    out += fmt::format("config {} = {}\n", setting.name.text, setting.value.text);
  }
  for (const MapDeclaration& map : program.map_declarations) {
    out += fmt::format("map {} {}\n", map.name.text, map.kind.text);
    append_tree(out, *map.capacity, 1);
  }
  for (const Macro& macro : program.macros) {
    out += fmt::format("macro {}({})\n", macro.name.text, joined(macro.parameters, ", "));
    append_tree(out, *macro.body, 1);
  }
  for (const Probe& probe : program.probes) {
    out += "probe";
    for (const AttachPoint& point : probe.attach_points) out.append(" ").append(point.text);
    out += '\n';
    if (probe.predicate != nullptr) {
      out += "  predicate\n";
      append_tree(out, *probe.predicate, 2);
    }
    append_tree(out, *probe.body, 1);
  }
  return out;
}

}  // namespace sonde::ast
