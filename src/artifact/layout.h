#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace sonde::artifact {

enum class StackMode : uint8_t { kBpftrace, kPerf, kRaw, kBuildId };

// How to read a value from the bytes that a probe wrote. Integers are in the machine's byte order.
// "text" is an index into Artifact::texts and "site" one into Artifact::sites.
struct Layout {
  enum class Kind : uint8_t {
    kBool,           // one byte
    kInteger,        // 1, 2, 4 or 8 bytes
    kPointer,        // u64
    kEnum,           // an integer with `enumerators`
    kString,         // up to the first NUL, or all `size` bytes; a full one may have been cut
    kBuffer,         // u32 length, u32 zero, the bytes
    kArray,          // `count` times fields[0].layout, without gaps
    kTuple,          // `fields`, unnamed
    kRecord,         // `fields`, named: records, args, and C structs and unions
    kInet,           // u64 address family, 16 bytes of address
    kMacAddress,     // 6 bytes
    kUsername,       // u64 user id
    kTimestamp,      // u32 text (strftime format), u32 zero, u64 nanoseconds of CLOCK_BOOTTIME
    kCgroupPath,     // u32 text (pattern of hierarchies), u32 zero, u64 cgroup id
    kKernelSymbol,   // u64 address
    kUserSymbol,     // abi::Image, u64 address
    kKernelStack,    // u64 addresses, innermost first, up to a zero or the end
    kUserStack,      // abi::Image, then as kKernelStack; in kBuildId mode, struct bpf_stack_build_id each
    kUnwoundStack,   // see unwind_abi.h; in bundles of format 1, only the u64 id of a sample, or 0
    kTraceRecord,    // u32 length, u32 site, a tracepoint's record; its first 8 bytes are meaningless
    kSymbolicField,  // u32 text (the field's name), u32 site, u64 value of that tracepoint field
    kFloat,          // 4 or 8 bytes
    kUnavailable,    // no bytes
    kVariant,        // a Rust enum, as types::TypeInfo::is_variant describes it
    kOptional,       // a bool, and a value that is unavailable unless that is true
    kCallTree,       // abi::CallTree
  };
  struct Field;
  struct Enumerator {
    std::string name;
    int64_t value = 0;
  };

  Kind kind = Kind::kTuple;
  uint32_t size = 0;
  bool is_signed = false;
  bool marks_cut = false;  // kString: a full string is printed with the truncation trailer
  uint32_t count = 0;      // kArray: elements; kUnwoundStack of format 1: the most frames to show
  StackMode stack_mode = StackMode::kBpftrace;
  std::string name;  // kEnum of the kernel in a bundle: the enum whose names the target's BTF gives
  std::vector<Field> fields;
  std::vector<Enumerator> enumerators;

  [[nodiscard]] bool is_sample_id() const { return kind == Kind::kUnwoundStack && size == sizeof(uint64_t); }
};

struct Layout::Field {
  std::string name;
  uint32_t offset = 0;
  uint8_t bit_offset = 0;  // a bitfield: `bit_count` bits, `bit_offset` bits above the byte at `offset`
  uint8_t bit_count = 0;
  Layout layout;
};

struct LayoutTraits {
  Layout::Kind kind = Layout::Kind::kBool;
  uint32_t least_size = 0;
  bool has_code_addresses = false;  // printing it takes symbols
  bool is_looked_up = false;        // different bytes may print as the same text
};

std::span<const LayoutTraits> layout_kinds();  // by number
inline const LayoutTraits& traits(Layout::Kind kind) { return layout_kinds()[static_cast<size_t>(kind)]; }

}  // namespace sonde::artifact
