// The programs and libraries of traced processes, which can be damaged and run all the same.

#include "host/binary/binary.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include "base/bytes.h"
#include "fuzz.h"
#include "host/binary/debug_file.h"
#include "host/binary/elf_file.h"
#include "host/binary/source/go_table.h"
#include "symbols/mapped_file.h"
#include "symbols/unwind.h"

namespace sonde::fuzz {
namespace {

constexpr uint64_t kCodeStart = 0x1000;
constexpr uint64_t kCodeEnd = 0x1400;

void find_probe_sites(const std::string& path) {
  const Result<host::Binary> binary = host::read_binary(path, {});
  if (!binary) return;
  for (const host::Binary::Symbol& symbol : binary->symbols) {
    require(binary->find(symbol.name) != nullptr, "a symbol is found by its name");
    require(binary->bytes(symbol.address, 16).size() <= 16, "no more bytes come than were asked for");
  }
  for (const host::Binary::Marker& marker : binary->markers)
    std::ignore = binary->function_at(marker.address);
}

void read_go_table(const host::ElfFile& file) {
  const std::optional<host::GoTable> table = host::GoTable::of(file);
  if (!table) return;
  for (const host::Binary::Symbol& function : table->functions()) {
    require(function.size > 0, "a function has code");
    std::ignore = table->is_frameless_at(function.address);
  }
  uint64_t next = 0;
  table->for_each_row([&](const host::GoTable::Row& row) {
    require(row.address >= next, "rows ascend");
    next = row.address + 1;
    const host::SourceFrames frames = table->source_at(row.address);
    require(frames.empty() || frames.back().inlined_function.empty(), "the last frame is not inlined");
  });
}

void read_debug_information(const std::string& path) {
  const std::shared_ptr<host::ElfFile> file = host::ElfFile::open(path).value_or(nullptr);
  if (!file) return;
  read_go_table(*file);
  std::ignore = host::DebugInfo::find(file, path, {}, host::Debuginfod::kUnasked).problem();
}

// The file's own bytes serve as the stack.
void name_and_unwind(const std::string& path, std::string_view bytes) {
  constexpr size_t kMostFrames = 8;
  symbols::MappedFile file(path, Fd(open(path.c_str(), O_RDONLY | O_CLOEXEC)));
  const std::vector<std::string> directories;
  file.address_of(kCodeStart);
  const std::vector<uint64_t> rows = file.unwind_table({directories});
  require(!rows.empty() && rows[0] >> 32 == 0 && std::ranges::is_sorted(rows),
          "a table ascends from the start");
  symbols::StackCopy copy;
  copy.memory.add(0, bytes);
  for (uint64_t address = kCodeStart; address < kCodeEnd; address += 29) {
    file.symbol(address, true, {directories});
    const host::SourceFrames source = file.source(address, true, {directories});
    require(source.empty() || source.back().inlined_function.empty(), "the last frame is not inlined");
    copy.sample.registers[arch::kInstructionPointer / sizeof(uint64_t)] = address;
    const auto frames = symbols::unwind_stack(
        copy, kMostFrames, [&](uint64_t at) { return symbols::CodeAt{file.frame_rules(at, {directories})}; });
    require(!frames.empty() && frames.size() <= kMostFrames,
            "a stack has its first frame and no more than asked");
  }
}

void check_binary(std::string_view input) {
  std::ignore = host::find_zip_member(input, "member");
  const Fd file = host::memory_file(input);
  require(static_cast<bool>(file), "the input can be saved");
  const std::string path = fmt::format("/proc/self/fd/{}", file.get());
  find_probe_sites(path);
  read_debug_information(path);
  name_and_unwind(path, input);
}

}  // namespace
}  // namespace sonde::fuzz

FUZZ_TARGET(sonde::fuzz::check_binary)
