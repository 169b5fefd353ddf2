#include "ast/parser.h"

#include <algorithm>

#include "ast/parse.h"

namespace sonde::ast {

Parser::Level::Level(Parser& parser) : parser_(parser) {
  if (++parser_.depth_ > kMaxNesting) parser_.too_deep();
}

void Parser::too_deep() {
  in_.stop("nesting-too-deep"_tag, in_.range(in_.token()),
           fmt::format("the code is nested more than {} levels deep", kMaxNesting))
      .help("each 'else if' and each operator of a chain is a level: split it into statements, or use a map");
}

NodeRef Parser::make(uint32_t begin, decltype(Node::data) data) {
  Node& node = program_.nodes.emplace_back(Node{.range = in_.span_from(begin), .data = std::move(data)});
  for_each_child(node, [&node](const Node& child) { node.height = std::max(node.height, child.height + 1); });
  if (in_.failed()) return &node;
  if (node.height > kMaxNesting) too_deep();
  if (program_.nodes.size() > kMaxNodes) {
    in_.stop("script-too-long"_tag, in_.range(in_.previous()),
             fmt::format("the script has more than {} statements, operators and operands", kMaxNodes))
        .help("use loops in place of repeated statements");
  }
  return &node;
}

NodeRef Parser::placeholder() { return make(in_.token().begin, Integer{0}); }

Name Parser::take_name(Kind kind, std::string_view what) {
  if (!in_.at(kind)) in_.expected(what);
  const Token token = in_.take();
  return {.text = std::string(token.text), .range = in_.range(token)};
}

NodeRef Parser::lone_expression() {
  const NodeRef node = expression();
  if (!in_.at(Kind::kEnd)) in_.expected("the end of the expression");
  return node;
}

}  // namespace sonde::ast
