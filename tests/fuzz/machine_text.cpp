// What the kernel, the dynamic linker, just-in-time compilers and libbpf write, and plain #defines.

#include "fuzz.h"
#include "host/binary/binary_search.h"
#include "host/binary/process_maps.h"
#include "host/kernel/kernel_symbols.h"
#include "host/kernel/tracepoint_format.h"
#include "runtime/load/verifier_log.h"
#include "symbols/perf_map.h"
#include "types/c/plain_defines.h"

namespace sonde::fuzz {
namespace {

void check_machine_text(std::string_view input) {
  std::ignore = host::parse_tracepoint_format(std::string(input));
  host::parse_function_list(input);
  for (const std::string_view path : host::parse_library_cache(input)) {
    require(input.contains(path), "a library's path lies in the cache");
  }
  host::parse_executable_regions(input);
  std::ignore = host::Kallsyms(std::string(input)).find(UINT64_MAX - input.size());
  symbols::PerfMap compiled(0);
  compiled.add(std::string(input));
  require(input.contains(compiled.search(0x1000 + input.size()).name), "a function's name lies in the map");
  runtime::advice_for(runtime::parse_refusal(input).reason);

  std::vector<std::string_view> lines;
  while (!input.empty()) lines.push_back(take_part(input, '\n'));
  types::read_plain_defines(lines, [] { return true; });
}

}  // namespace
}  // namespace sonde::fuzz

FUZZ_TARGET(sonde::fuzz::check_machine_text)

// libtraceevent loses a token when it refuses a format.
extern "C" const char* __lsan_default_suppressions() { return "leak:libtraceevent"; }
