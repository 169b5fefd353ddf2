#include "artifact/layout.h"

#include <array>

#include "base/enum_table.h"

namespace sonde::artifact {
namespace {

using Kind = Layout::Kind;

constexpr auto kLayouts = std::to_array<LayoutTraits>({
    {.kind = Kind::kBool, .least_size = 1},
    {.kind = Kind::kInteger, .least_size = 1},
    {.kind = Kind::kPointer, .least_size = 8},
    {.kind = Kind::kEnum, .least_size = 1},
    {.kind = Kind::kString},
    {.kind = Kind::kBuffer, .least_size = 8},
    {.kind = Kind::kArray},
    {.kind = Kind::kTuple},
    {.kind = Kind::kRecord},
    {.kind = Kind::kInet, .least_size = 24},
    {.kind = Kind::kMacAddress, .least_size = 6},
    {.kind = Kind::kUsername, .least_size = 8, .is_looked_up = true},
    {.kind = Kind::kTimestamp, .least_size = 16, .is_looked_up = true},
    {.kind = Kind::kCgroupPath, .least_size = 16, .is_looked_up = true},
    {.kind = Kind::kKernelSymbol, .least_size = 8, .has_code_addresses = true, .is_looked_up = true},
    {.kind = Kind::kUserSymbol, .least_size = 24, .has_code_addresses = true, .is_looked_up = true},
    {.kind = Kind::kKernelStack, .least_size = 8, .has_code_addresses = true, .is_looked_up = true},
    {.kind = Kind::kUserStack, .least_size = 16, .has_code_addresses = true, .is_looked_up = true},
    {.kind = Kind::kUnwoundStack, .least_size = 8, .has_code_addresses = true, .is_looked_up = true},
    {.kind = Kind::kTraceRecord, .least_size = 8},
    {.kind = Kind::kSymbolicField, .least_size = 16, .is_looked_up = true},
    {.kind = Kind::kFloat, .least_size = 4},
    {.kind = Kind::kUnavailable},
    {.kind = Kind::kVariant, .is_looked_up = true},
    {.kind = Kind::kOptional, .is_looked_up = true},
    {.kind = Kind::kCallTree, .least_size = 8},
});
static_assert(is_in_enum_order(kLayouts, &LayoutTraits::kind));

}  // namespace

std::span<const LayoutTraits> layout_kinds() { return kLayouts; }

}  // namespace sonde::artifact
