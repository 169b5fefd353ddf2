#pragma once

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <string_view>

namespace sonde::symbols {

// Reads the jit-PID.dump of a just-in-time compiler, as tools/perf/Documentation/jitdump-specification.txt in
// Linux describes it, from `offset` to its last whole record. Gives the offset to go on from.
using NamedCode = std::function<void(uint64_t start, uint64_t size, std::string_view name)>;
using MovedCode = std::function<void(uint64_t from, uint64_t to)>;
off_t read_jit_dump(int file, off_t offset, const NamedCode& named, const MovedCode& moved);

}  // namespace sonde::symbols
