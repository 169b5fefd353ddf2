#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/source.h"

namespace sonde::ast {

// Statements are nodes too: a block is a list of nodes. Nodes belong to their Program and never change.
struct Node;
using NodeRef = const Node*;

struct Name {
  std::string text;
  SourceRange range;
};

// A type as it is written.
struct TypeName {
  struct Suffix {
    bool is_pointer = false;
    std::optional<uint64_t> count;  // of an array; none for []
  };

  SourceRange range;
  std::string keyword;   // "struct", "union", "enum" or empty
  std::string name;      // "int32", "task_struct", "unsigned long"; qualifiers are dropped
  NodeRef of = nullptr;  // typeof(of), instead of a name; `of` may be a TypeOperand
  std::vector<Suffix> suffixes;
};

enum class UnaryOp : uint8_t { kNegate, kNot, kComplement, kDereference, kAddressOf };
enum class BinaryOp : uint8_t {
  kAdd,
  kSubtract,
  kMultiply,
  kDivide,
  kRemainder,
  kShiftLeft,
  kShiftRight,
  kBitAnd,
  kBitOr,
  kBitXor,
  kEqual,
  kNotEqual,
  kLess,
  kLessEqual,
  kGreater,
  kGreaterEqual,
  kAnd,
  kOr,
  kCoalesce,  // ??, which binds less tightly than || and groups to the right
};

struct Integer {
  uint64_t value;
};
struct Boolean {
  bool value;
};
struct String {
  std::string value;  // with its escapes resolved, so it may hold NULs
};
struct Parameter {
  uint32_t index;  // 1 for $1, and 0 for $#
};
struct Variable {
  std::string name;  // with its $
};
struct Identifier {
  std::string name;
};
struct Map {
  std::string name;       // with its @
  NodeRef key = nullptr;  // @m[a, b] has a Tuple
};
struct Call {  // name(...) and name!(...)
  Name name;
  std::vector<NodeRef> arguments;
};
struct Unary {
  UnaryOp op;
  NodeRef operand;
};
struct Step {  // ++ and --
  NodeRef target;
  bool is_increment;
  bool is_prefix;
};
struct Binary {
  BinaryOp op;
  NodeRef left;
  NodeRef right;
};
struct Field {  // a.b, a->b and a.0
  NodeRef object;
  Name name;
};
struct Index {
  NodeRef object;
  NodeRef index;
};
struct Cast {
  TypeName type;
  NodeRef operand;
};
// A type as the operand of sizeof, offsetof, typeof or typeinfo. A lone identifier there is an
// Identifier instead, since only sema can tell a type's name from a builtin or a macro's parameter.
struct TypeOperand {
  TypeName type;
};
struct SizeOf {
  NodeRef operand;
};
struct TypeInfo {
  NodeRef operand;
};
struct OffsetOf {
  NodeRef operand;
  std::vector<Name> path;
};
struct Comptime {
  NodeRef operand;
};
struct Tuple {
  std::vector<NodeRef> elements;
};
struct Record {
  std::vector<Name> names;
  std::vector<NodeRef> elements;
};
struct Block {
  std::vector<NodeRef> statements;
  NodeRef value = nullptr;  // a last expression (an If or Block too) without a semicolon
};
struct If {  // if and else, and the ternary operator
  NodeRef condition;
  NodeRef then;                 // null in `a ?: b`
  NodeRef otherwise = nullptr;  // an If for `else if`
  bool is_ternary = false;
};

struct Assign {
  NodeRef target;              // a Variable or a Map; null for `_ = value`
  std::optional<BinaryOp> op;  // of += and the like
  NodeRef value;
};
struct Let {
  Name name;
  std::optional<TypeName> type;
  NodeRef value = nullptr;
};
struct For {
  Name variable;
  NodeRef over;            // a map, or the start of a range
  NodeRef stop = nullptr;  // the end of a range
  NodeRef body;
};
struct While {
  NodeRef condition;
  NodeRef body;
};
struct Unroll {
  NodeRef count;
  NodeRef body;
};
struct Jump {
  enum class Kind : uint8_t { kBreak, kContinue, kReturn };
  Kind kind;
  NodeRef value = nullptr;
};

struct Node {
  SourceRange range;
  std::variant<Integer, Boolean, String, Parameter, Variable, Identifier, Map, Call, Unary, Step, Binary,
               Field, Index, Cast, TypeOperand, SizeOf, TypeInfo, OffsetOf, Comptime, Tuple, Record, Block,
               If, Assign, Let, For, While, Unroll, Jump>
      data;
  uint32_t height = 1;  // of the tree below this node, itself included

  template <typename T>
  [[nodiscard]] const T* as() const {
    return std::get_if<T>(&data);
  }
};

// `text` is as written, with its quotes and $1, but without a leading "name=". The providers split it.
struct AttachPoint {
  std::string text;
  SourceRange range;
};

struct Probe {
  SourceRange range;
  std::vector<AttachPoint> attach_points;
  NodeRef predicate = nullptr;
  NodeRef body = nullptr;
};

struct Macro {
  SourceRange range;
  Name name;
  std::vector<Name> parameters;  // each with its $ or @, if it has one
  NodeRef body = nullptr;
};

struct MapDeclaration {
  Name name;
  Name kind;
  NodeRef capacity = nullptr;
};

struct Setting {
  Name name;
  Name value;  // a string without its quotes, an integer in decimal, or a word
};

// A script with everything that it imports: imported probes come first.
struct Program {
  std::vector<SourceRange> c_definitions;  // each a preprocessor line, or a struct, union, enum or typedef
  std::vector<Name> c_headers;             // paths of imported .h files
  std::vector<Name> c_sources;             // paths of imported .bpf.c files
  std::vector<Name> imports;               // every path, as written
  std::vector<Setting> settings;
  std::vector<MapDeclaration> map_declarations;
  std::vector<Macro> macros;
  std::vector<Probe> probes;
  std::deque<Node> nodes;
};

}  // namespace sonde::ast
