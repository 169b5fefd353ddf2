#include "providers/user/dwarf_location.h"

#include <dwarf.h>

#include "arch/arch.h"
#include "host/binary/call_frames.h"

namespace sonde::providers {
namespace {

// The location at `address`, if it is one operation.
std::optional<Dwarf_Op> simple_location(Dwarf_Die entry, unsigned attribute, uint64_t address) {
  Dwarf_Attribute location;
  Dwarf_Op* operations = nullptr;
  size_t count = 0;
  if (dwarf_attr(&entry, attribute, &location) == nullptr ||
      dwarf_getlocation_addr(&location, address, &operations, &count, 1) != 1 || count != 1) {
    return std::nullopt;
  }
  return *operations;
}

std::optional<Place> in_register(const Dwarf_Op& operation) {
  const std::optional<uint32_t> offset = arch::dwarf_register_offset(operation.atom - DW_OP_reg0);
  if (!offset) return std::nullopt;
  return Place{.offset = *offset};
}

std::optional<Place> beside_register(uint64_t number, uint64_t displacement) {
  const std::optional<uint32_t> offset = arch::dwarf_register_offset(number);
  if (!offset) return std::nullopt;
  return Place{.kind = Place::Kind::kMemory,
               .offset = *offset,
               .displacement = static_cast<int64_t>(displacement),
               .space = types::Space::kUser};
}

// From the canonical frame address, which the unwinding tables give.
std::optional<Place> beside_frame(Dwarf_Die function, const std::string& binary, uint64_t address,
                                  uint64_t displacement) {
  const auto file = host::ElfFile::open(binary);
  if (!file) return std::nullopt;
  const host::CallFrames frames(*file);
  const host::CallFrames::Frame frame = frames.at(address, [&] { return dwarf_cu_getdwarf(function.cu); });
  Dwarf_Op* rule = nullptr;
  size_t count = 0;
  if (dwarf_frame_cfa(frame.get(), &rule, &count) != 0 || count != 1 || rule->atom != DW_OP_bregx)
    return std::nullopt;
  return beside_register(rule->number, rule->number2 + displacement);
}

}  // namespace

std::optional<Place> register_at_entry(Dwarf_Die parameter, uint64_t address) {
  const std::optional<Dwarf_Op> location = simple_location(parameter, DW_AT_location, address);
  if (!location) return std::nullopt;
  // One location for the whole function may be where the prologue puts it: a register that callees save.
  Dwarf_Attribute attribute;
  const bool is_only_location =
      dwarf_whatform(dwarf_attr(&parameter, DW_AT_location, &attribute)) == DW_FORM_exprloc;
  const bool is_saved = arch::is_callee_saved(location->atom - DW_OP_reg0);
  return is_only_location && is_saved ? std::nullopt : in_register(*location);
}

std::optional<Place> place_inside(Dwarf_Die parameter, Dwarf_Die function, const std::string& binary,
                                  uint64_t address) {
  const std::optional<Dwarf_Op> location = simple_location(parameter, DW_AT_location, address);
  if (!location) return std::nullopt;
  if (location->atom < DW_OP_breg0) return in_register(*location);
  if (location->atom != DW_OP_fbreg) return beside_register(location->atom - DW_OP_breg0, location->number);
  const std::optional<Dwarf_Op> base = simple_location(function, DW_AT_frame_base, address);
  if (!base) return std::nullopt;
  if (base->atom == DW_OP_call_frame_cfa) return beside_frame(function, binary, address, location->number);
  return beside_register(static_cast<uint32_t>(base->atom - DW_OP_reg0), location->number);
}

}  // namespace sonde::providers
