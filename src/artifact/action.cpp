#include "artifact/action.h"

#include <array>

#include "base/enum_table.h"

namespace sonde::artifact {
namespace {

using Kind = Action::Kind;

constexpr auto kActions = std::to_array<ActionTraits>({
    {.kind = Kind::kPrintf, .has_printf_format = true},
    {.kind = Kind::kErrorf, .has_printf_format = true, .is_urgent = true},
    {.kind = Kind::kWarnf, .has_printf_format = true},
    {.kind = Kind::kCat, .has_printf_format = true},
    {.kind = Kind::kSystem, .has_printf_format = true},
    {.kind = Kind::kPrint},
    {.kind = Kind::kTime},
    {.kind = Kind::kJoin},
    {.kind = Kind::kExit, .is_urgent = true},
    {.kind = Kind::kUnwatch, .is_urgent = true},
    {.kind = Kind::kPrintMap, .is_on_map = true, .is_urgent = true, .affects_maps = true},
    {.kind = Kind::kClearMap, .is_on_map = true, .is_urgent = true, .affects_maps = true},
    {.kind = Kind::kZeroMap, .is_on_map = true, .is_urgent = true, .affects_maps = true},
    {.kind = Kind::kMapRow, .is_on_map = true, .affects_maps = true},
    {.kind = Kind::kPrintRows, .is_on_map = true, .is_urgent = true, .affects_maps = true},
    {.kind = Kind::kStackSample, .affects_maps = true, .describes_stacks = true},
    {.kind = Kind::kPacket},
    {.kind = Kind::kZeroedRows, .is_on_map = true, .is_urgent = true, .affects_maps = true},
    {.kind = Kind::kMemory, .affects_maps = true, .describes_stacks = true},
    {.kind = Kind::kPythonCode, .affects_maps = true, .describes_stacks = true},
});
static_assert(is_in_enum_order(kActions, &ActionTraits::kind));

}  // namespace

std::span<const ActionTraits> action_kinds() { return kActions; }

}  // namespace sonde::artifact
