#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "arch/arch.h"
#include "artifact/action.h"
#include "artifact/config.h"
#include "artifact/layout.h"
#include "artifact/map.h"
#include "artifact/probe.h"
#include "base/source.h"

namespace sonde::artifact {

// Something that went wrong in a probe, counted in abi::kLossCounters.
struct LossCounter {
  enum class Cause : uint8_t {
    kRingFull,
    kMapFull,          // `detail` is the map's name, here and for the next two
    kMapUpdate,        // the kernel had no memory for the row, or it was too contended
    kMissingKey,       // delete() with its result unused: a warning, not a loss
    kNoFrame,          // no scratch frame was free
    kStackLost,        // a stack could not be captured
    kReadFailed,       // memory could not be read
    kUnpairedSpan,     // an entry without its return, or the reverse
    kScaledCount,      // a perf counter was multiplexed, so its value is an estimate; `detail` names it
    kWarning,          // `detail` is the message: division by zero, an index out of range, ...
    kOptionalWarning,  // the same, shown only with -k: a lookup of a missing key
    kReentered,        // the probe fired inside another one
    kUnwound,          // a call of a user function ended without returning
    kReturnUnseen,     // such a call returned, or may have, where no probe could see it
    kStackCut,         // a stack lacks its outer frames
    kStackLate,        // a script that compares stacks got one that only the runtime could unwind
    kTreeCut,          // a call tree lacks calls
  };

  Cause cause = Cause::kRingFull;
  std::string probe;  // Program::name
  std::string detail;
  uint32_t location = 0;
};

// A value that only the machine and command line of the run can give. The runtime stores it as a u64
// at `offset`, unless the kind says otherwise.
struct Constant {
  enum class Kind : uint8_t {
    kCpuCount,          // possible CPUs
    kChildPid,          // -c, or 0
    kTargetPid,         // -p without --follow, or 0
    kFollowing,         // 1 with --follow
    kPidNamespace,      // the inode of sonde's PID namespace, or 0 for the initial one
    kTaiOffset,         // CLOCK_TAI less CLOCK_BOOTTIME
    kParameterCount,    // $#
    kParameterInteger,  // $`number`; 0 if it is missing, an error if it is not a number
    kParameterString,   // `size` bytes, padded with zeros; an error if it does not fit
    kOption,            // options[number]: a u64, or a string as above
    kCgroupId,          // of the path `name`
    kKernelSymbol,      // the address of `name`
    kKernelEnumerator,  // the value of `name`
    kKernelTypeSize,    // of the type `name`, such as "struct inode"
    kKernelField,       // abi::FieldPlace of `member` (names joined by dots) in the type `name`
    kEventField,        // abi::FieldPlace of `member` in each site's tracepoint; only in Artifact::site_row
    kTimesRecords,      // 1 if the output needs abi::RecordHeader::time
    kTracedCgroup,      // the id of that of --cgroup or --container, or 0
  };
  // What a field must be on the running kernel for the program to read it right.
  enum class Shape : uint8_t {
    kAny,     // only its presence or address is used
    kSigned,  // an integer or enum whose values all fit a signed one of `number` bytes; likewise unsigned
    kUnsigned,
    kPointer,
    kString,     // a char array of at most `number` bytes, or a tracepoint's dynamic string
    kAggregate,  // a struct, union or array; of exactly `number` bytes unless that is zero
  };

  Kind kind = Kind::kCpuCount;
  uint32_t offset = 0;
  uint32_t size = 8;
  std::string name;
  std::string member;
  uint64_t number = 0;
  Shape shape = Shape::kAny;
  bool required = true;            // otherwise a missing field is FieldPlace::kMissing and no error
  bool only_in_namespace = false;  // left zero in the initial PID namespace, which spares reading BTF
  // The compiler built this value in, so a run where it differs is refused. For a field it is the
  // offset in bits, or kAssumedPresent or kAssumedMissing.
  std::optional<uint64_t> assumed;
  uint32_t location = 0;

  static constexpr uint64_t kAssumedPresent = ~uint64_t{0};
  static constexpr uint64_t kAssumedMissing = ~uint64_t{1};
};

// A named parameter: one getopt() of the script.
struct Option {
  enum class Kind : uint8_t { kBool, kSigned, kUnsigned, kString };

  std::string name;
  Kind kind = Kind::kBool;
  uint64_t default_number = 0;
  std::string default_text;
  std::string description;
};

// A row of abi::kSites: the u64 Site::address, Site::name, Site::symbol, then the places of fields.
// Strings are padded with zeros; one of size zero is not used.
struct SiteRow {
  struct Field {
    uint32_t program = 0;  // only the rows of this program's sites have it
    Constant constant;
  };

  uint32_t size = 0;  // 0: there is no such map
  uint32_t name_size = 0;
  uint32_t symbol_size = 0;
  std::vector<Field> fields;
};

// A compiled script as plain data: all that the compiler tells the runtime.
struct Artifact {
  uint32_t bundle_version = 0;  // of the file that it was read from, if any
  std::string architecture{arch::kName};
  std::string elf;
  Config config;
  // The order of the script. Programs on one hook must run in this order too.
  std::vector<Program> programs;
  std::vector<Site> sites;
  SiteRow site_row;
  std::vector<Map> maps;
  std::vector<Action> actions;
  std::vector<LossCounter> loss_counters;
  std::vector<Constant> constants;
  std::vector<Option> options;
  std::vector<std::string> perf_counters;  // the events that counter() reads
  std::vector<std::string> texts;
  // What `location` indexes everywhere. In the object's line info, line n stands for locations[n].
  // Index 0 is no place.
  std::vector<Location> locations;

  uint32_t frames_per_cpu = 0;
  bool streams = false;            // may emit records without bound, so it needs a large ring
  bool uses_user_symbols = false;  // so the runtime must watch what processes map
  bool compares_stacks = false;    // unwound ones, in its probes, so their tables should be in beforehand
  bool is_unsafe = false;          // compiled with a function that needs --unsafe
  bool is_portable = false;        // compiled for a bundle: no fact of the build machine is assumed silently
};

}  // namespace sonde::artifact
