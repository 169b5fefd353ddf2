#include "artifact/action.h"

#include <array>

#include "base/enum_table.h"

namespace sonde::artifact {
namespace {

constexpr auto kActions = std::to_array<ActionTraits>({
    {.kind = Action::Kind::kPrintf, .has_printf_format = true},
    {.kind = Action::Kind::kErrorf, .has_printf_format = true, .is_urgent = true},
    {.kind = Action::Kind::kWarnf, .has_printf_format = true},
    {.kind = Action::Kind::kCat, .has_printf_format = true},
    {.kind = Action::Kind::kSystem, .has_printf_format = true},
    {.kind = Action::Kind::kPrint},
    {.kind = Action::Kind::kTime},
    {.kind = Action::Kind::kJoin},
    {.kind = Action::Kind::kExit, .is_urgent = true},
    {.kind = Action::Kind::kUnwatch, .is_urgent = true},
    {.kind = Action::Kind::kPrintMap, .is_on_map = true, .is_urgent = true, .affects_maps = true},
    {.kind = Action::Kind::kClearMap, .is_on_map = true, .is_urgent = true, .affects_maps = true},
    {.kind = Action::Kind::kZeroMap, .is_on_map = true, .is_urgent = true, .affects_maps = true},
    {.kind = Action::Kind::kMapRow, .is_on_map = true, .affects_maps = true},
    {.kind = Action::Kind::kPrintRows, .is_on_map = true, .is_urgent = true, .affects_maps = true},
    {.kind = Action::Kind::kStackSample, .affects_maps = true, .describes_stacks = true},
    {.kind = Action::Kind::kPacket},
    {.kind = Action::Kind::kZeroedRows, .is_on_map = true, .is_urgent = true, .affects_maps = true},
    {.kind = Action::Kind::kMemory, .affects_maps = true, .describes_stacks = true},
    {.kind = Action::Kind::kPythonCode, .affects_maps = true, .describes_stacks = true},
});
static_assert(is_in_enum_order(kActions, &ActionTraits::kind));

}  // namespace

std::span<const ActionTraits> action_kinds() { return kActions; }

}  // namespace sonde::artifact
