#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include <vector>
#include "base/result.h"

// What the running kernel can be asked about its kprobes.
namespace sonde::host {

class Host;

// The perf event type of "kprobe" or "uprobe".
Result<uint32_t> probe_event_type(std::string_view source);

// How many of its symbols the kernel says have that name. Asking is far quicker than reading them.
enum class SymbolCount : uint8_t { kNone, kOne, kUnknown };
SymbolCount ask_for_symbol(const std::string& name, Host& host);

// The functions that the kernel refuses a kprobe on, sorted. None if it will not tell.
std::vector<std::string> read_kprobe_blacklist();

// Before Linux 6.7, a link does not tell how many calls its probe has missed.
bool links_count_misses();

// Whether a multi link on returns draws on a pool of slots, with two for each function and CPU. From Linux
// 6.14 each thread has room of its own.
bool return_links_have_pool(Host& host);

// See Feature::kRoomyReturnLinks.
bool has_roomy_return_links(Host& host);

}  // namespace sonde::host
