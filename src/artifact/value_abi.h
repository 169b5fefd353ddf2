#pragma once

#include <array>
#include <cstdint>

// The bytes of the values that probes write and output reads. Layout::Kind says which kind has which.
namespace sonde::abi {

// What precedes the bytes of a buffer or of a tracepoint's record.
struct BufferHeader {
  uint32_t length;
  uint32_t site;  // of a record
};

struct Inet {
  uint64_t family;
  std::array<char, 16> address;
};

// A timestamp, a cgroup's path or a symbolic field: a number, and the text that says how to show it.
struct DescribedNumber {
  uint32_t text;
  uint32_t site;  // of a symbolic field
  uint64_t number;
};

}  // namespace sonde::abi
