#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "artifact/layout.h"

namespace sonde::types {

enum class Kind : uint8_t {
  kUnknown,  // not inferred yet, or already diagnosed
  kVoid,
  kBool,
  kInteger,
  kEnum,
  kPointer,
  kArray,   // laid out as in C
  kStruct,  // a C struct or union, laid out as in C
  kString,
  kBuffer,
  kTuple,
  kRecord,
  // Values that only the runtime can turn into text: see artifact::Layout.
  kInet,
  kMacAddress,
  kUsername,
  kTimestamp,
  kCgroupPath,
  kKernelSymbol,
  kUserSymbol,
  kKernelStack,
  kUserStack,
  kUnwoundStack,
  kTraceRecord,
  kSymbolicField,
  kCallTree,
  kUnavailable,  // stands for what the compiler has not kept, in a whole that is printed
};

// Whose memory an address points into. Unknown addresses are told apart by their value.
enum class Space : uint8_t { kUnknown, kKernel, kUser };

// Where a C type was defined. Only the kernel's may change under a bundle.
enum class Origin : uint8_t { kScript, kKernel, kDebugInfo };

// A record with this as its first field stands for its second, which is there only if the first is true.
inline constexpr const char* kPresenceField = "?";

struct TypeInfo;
using Type = const TypeInfo*;  // interned: equal types are equal pointers

struct Field {
  std::string name;  // empty in a tuple
  Type type = nullptr;
  uint32_t offset = 0;
  uint8_t bit_offset = 0;  // a bitfield: `bit_count` bits, `bit_offset` (below 8) above the byte at `offset`
  uint8_t bit_count = 0;

  // The way to a virtual base: its distance from `offset` is `slot` bytes before where the word there points.
  struct Indirection {
    uint32_t offset = 0;
    uint32_t slot = 0;
  };
  std::vector<Indirection> indirections;  // to follow before `offset` applies
};

// What a struct of a language's library stands for, and where its parts are: see library_types.cpp.
struct Adapter {
  enum class Role : uint8_t {
    kNone,
    kText,
    kTaggedText,  // as kText if its lowest bit is set; otherwise the text follows a byte of twice its length
    kSequence,
    kOwner,           // a smart pointer
    kInterface,       // of Go: `data` points to a table of methods, which points to the type
    kEmptyInterface,  // `data` points to the type
  };
  enum class Extent : uint8_t { kLength, kEnd, kFixed };  // what is at `extent`, or for kFixed is `extent`

  static constexpr uint32_t kLost = UINT32_MAX;  // for `data` or `extent`, in a partial struct

  Role role = Role::kNone;
  uint32_t data = 0;
  uint32_t extent = 0;
  Extent extent_is = Extent::kLength;
  Type element = nullptr;
  uint32_t size = 0;  // for a struct that is only declared

  [[nodiscard]] bool is_text() const { return role == Role::kText || role == Role::kTaggedText; }
  [[nodiscard]] bool is_interface() const {
    return role == Role::kInterface || role == Role::kEmptyInterface;
  }
};

struct TypeInfo {
  Kind kind = Kind::kUnknown;
  uint32_t size = 0;  // bytes of storage; for strings and buffers a multiple of 8
  // The elements of an array (0 if it has no bound), the capacity of a string or buffer, or a stack's frames.
  uint32_t count = 0;
  bool is_signed = false;
  // The type of an integer that comes only from literals that are not negative, so it may become unsigned.
  bool is_flexible = false;
  // It is signed only because a span's `retval` has its declared type. Without debug information it would not
  // be.
  bool is_declared_signed = false;
  bool is_reference = false;  // a pointer that stands for one object, so an index goes into that
  bool is_float = false;      // an integer that holds the bits of one, which only printing can make sense of
  bool is_text = false;       // an array of C's plain or signed char, which reads as a string
  Space space = Space::kUnknown;
  Origin origin = Origin::kScript;
  artifact::StackMode stack_mode = artifact::StackMode::kBpftrace;
  Type element = nullptr;   // of a pointer or an array
  std::string name;         // of a C type: "struct inode", "enum pid_type", a typedef's name, or empty
  bool is_complete = true;  // false for a struct that was only declared
  bool is_partial = false;  // a struct of which the compiler has not kept every member
  // A Rust enum. Its first field has no name, and the others are its variants: that one is meant whose
  // enumerator has the first field's value, or else the one without an enumerator.
  bool is_variant = false;
  Adapter adapter;
  std::vector<artifact::Layout::Enumerator> enumerators;

  // The fields include the members of anonymous structs and unions. They are read on first use,
  // since the kernel's structs refer to thousands of others.
  [[nodiscard]] const std::vector<Field>& fields() const;
  [[nodiscard]] const Field* field(std::string_view field_name) const;

  [[nodiscard]] bool is(Kind wanted) const { return kind == wanted; }
  [[nodiscard]] bool is_integer() const { return is(Kind::kInteger) || is(Kind::kEnum) || is(Kind::kBool); }
  [[nodiscard]] bool is_scalar() const { return is_integer() || is(Kind::kPointer); }
  [[nodiscard]] bool is_optional() const { return is(Kind::kRecord) && field(kPresenceField) != nullptr; }
  [[nodiscard]] bool is_product() const { return is(Kind::kTuple) || is(Kind::kRecord); }

  mutable std::vector<Field> loaded_fields;
  mutable std::function<std::vector<Field>()> load_fields;
  // Of a struct that is only declared: its definition, or null. The search is slow, so it waits for a use.
  std::function<Type()> find_definition;
};

// Owns and interns types.
class TypeTable {
 public:
  Type unknown();
  Type void_type();
  Type boolean();
  Type integer(uint32_t bytes, bool is_signed);
  Type flexible_integer(uint32_t bytes);
  Type declared_signed(uint32_t bytes);
  Type floating(uint32_t bytes);
  Type unavailable();
  Type pointer(Type target, Space space = Space::kUnknown, bool is_reference = false);
  Type in_user_space(Type pointer);
  Type array(Type element, uint32_t count, bool is_text = false);
  Type string(uint32_t capacity);
  Type buffer(uint32_t capacity);
  Type tuple(const std::vector<Type>& elements);
  Type record(const std::vector<std::string>& names, const std::vector<Type>& elements);
  Type stack(Kind kind, uint32_t frames, artifact::StackMode mode);
  // A value that only the runtime can print, other than a stack. `capacity` is the bytes of a kTraceRecord
  // or a kCallTree.
  Type opaque(Kind kind, uint32_t capacity = 0);

  // A new C struct, union or enum, distinct from every other. Importers keep their own index.
  Type define(TypeInfo info);

 private:
  Type intern(TypeInfo info);
  Type product(Kind kind, const std::vector<std::string>& names, const std::vector<Type>& elements);

  std::deque<TypeInfo> types_;
  std::map<std::string, Type> interned_;
};

// The type itself, unless it is a declaration whose definition can be found.
Type defined(Type type);

// The type as a script would write it.
std::string describe(Type type);

}  // namespace sonde::types
