#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace sonde::runtime {

// What libbpf's messages say about a program that the kernel would not load.
struct Refusal {
  std::string symbol;  // of the program; empty if the failure was not a program's
  std::string reason;  // in the verifier's words; empty if it has none
  uint32_t location = 0;
};

Refusal parse_refusal(std::string_view messages);

// libbpf's messages, with the verifier's log in them cut to the whole lines of its last `log_size` bytes.
// The kernel always gets room for all of the log: before 6.4 it refuses a program whose log does not fit.
std::string shorten_log(std::string_view messages, size_t log_size);

// What a script's author can do about the verifier's reason.
std::string advice_for(std::string_view reason);

}  // namespace sonde::runtime
