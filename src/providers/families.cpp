#include <array>
#include <utility>

#include "providers/family.h"

namespace sonde::providers {
namespace {

Outcome<> describe_special(const Match& /*match*/, const Needs& /*needs*/, const Environment& /*env*/,
                           Context& context) {
  context.family = "special";
  return {};
}

constexpr Provider kSpecial{.describe = describe_special};
constexpr Provider kNothingToRead;

constexpr auto kProviders = std::to_array<std::pair<const sites::Family*, const Provider*>>({
    {&sites::kBegin, &kSpecial},
    {&sites::kEnd, &kSpecial},
    {&sites::kSelf, &kSpecial},
    {&sites::kTracepoint, &kTracepoint},
    {&sites::kRawTracepoint, &kRawTracepoint},
    {&sites::kKprobe, &kKprobe},
    {&sites::kKretprobe, &kKprobe},
    {&sites::kFentry, &kFentry},
    {&sites::kFexit, &kFentry},
    {&sites::kUprobe, &kUprobe},
    {&sites::kUretprobe, &kUprobe},
    {&sites::kUsdt, &kUsdt},
    {&sites::kIterator, &kIterator},
    {&sites::kSyscallSpan, &kSyscallSpan},
    {&sites::kOffCpuSpan, &kOffCpuSpan},
});

}  // namespace

const Provider& provider_of(const Match& match) {
  for (const auto& [family, provider] : kProviders) {
    if (family == match.family) return *provider;
  }
  return kNothingToRead;
}

}  // namespace sonde::providers
