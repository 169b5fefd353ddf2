#include "host/binary/usdt_notes.h"

#include <bcc/bcc_elf.h>

#include <algorithm>
#include <cstdio>
#include <string>
#include <string_view>
#include <utility>

#include "base/bytes.h"
#include "base/scoped_value.h"

namespace sonde::host {
namespace {

// bcc reads three addresses and three strings from each note, whatever its size.
bool has_whole_notes(const ElfFile& file) {
  constexpr uint32_t kStapSdt = 3;
  const size_t addresses = 3 * (file.is_32_bit() ? sizeof(uint32_t) : sizeof(uint64_t));
  bool are_whole = true;
  file.for_each_note("stapsdt", kStapSdt, [&](std::string_view note) {
    are_whole &= std::ranges::count(slice(note, addresses), '\0') >= 3;
  });
  return are_whole;
}

struct Collector {
  uint64_t base = 0;  // the address of .stapsdt.base, or 0
  std::vector<Binary::Marker> markers;
};

void collect(const char* /*path*/, const bcc_elf_usdt* note, void* payload) {
  Collector& collector = *static_cast<Collector*>(payload);
  // A tool that moves the sections after linking leaves the notes as they were.
  const uint64_t moved = collector.base != 0 && note->base_addr != 0 ? collector.base - note->base_addr : 0;
  collector.markers.push_back({.provider = note->provider,
                               .name = note->name,
                               .arguments = note->arg_fmt,
                               .address = note->pc + moved,
                               .semaphore = note->semaphore == 0 ? 0 : note->semaphore + moved});
}

}  // namespace

std::vector<Binary::Marker> read_markers(const ElfFile& file) {
  if (file.section(".note.stapsdt") == nullptr || !has_whole_notes(file)) return {};
  Collector collector;
  if (GElf_Shdr base; gelf_getshdr(file.section(".stapsdt.base"), &base) != nullptr)
    collector.base = base.sh_addr;

  const Fd member = file.is_in_archive() ? memory_file(file.contents()) : Fd();
  const std::string path = member ? fmt::format("/proc/self/fd/{}", member.get()) : file.path();
  // bcc warns of each probe in a function that the linker discarded, which is no concern of the user's.
  static FILE* const kNowhere = fopencookie(nullptr, "w", {});
  const ScopedValue quiet(stderr, kNowhere);
  bcc_elf_foreach_usdt(path.c_str(), collect, &collector);
  return std::move(collector.markers);
}

}  // namespace sonde::host
