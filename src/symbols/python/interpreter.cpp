#include "symbols/python/interpreter.h"

#include <algorithm>
#include <map>

#include "base/bytes.h"
#include "base/text.h"
#include "host/binary/elf_symbols.h"
#include "host/binary/frame_rows.h"
#include "symbols/python/layouts.h"

namespace sonde::symbols {
namespace {

using host::Binary;

constexpr uint32_t kReleaseCandidate = 0xc;  // in the second lowest digit of Py_Version

// The function that runs bytecode, and its seldom-used part. That has no symbol in a stripped file, but it is
// the only code that begins with as large a frame already made.
std::vector<host::CallFrames::Range> find_evaluation(const host::ElfFile& file,
                                                     const Binary::Symbol& function) {
  std::multimap<int64_t, host::CallFrames::Range> by_first_frame;
  int64_t frame = 0;
  for_each_frame_entry(file, host::FrameSection::kEhFrame, [&](const host::FrameEntry& entry) {
    for_each_frame_row(entry, [&](const host::FrameRow& row) {
      if (entry.begin == function.address) frame = std::max(frame, row.base_offset);
      if (row.begin == entry.begin) by_first_frame.insert({row.base_offset, {entry.begin, entry.end}});
    });
  });
  std::vector<host::CallFrames::Range> ranges{{function.address, function.address + function.size}};
  for (auto [part, end] = by_first_frame.equal_range(frame); part != end; ++part)
    ranges.push_back(part->second);
  return ranges;
}

}  // namespace

std::optional<PythonInterpreter> PythonInterpreter::of(const host::ElfFile& file) {
  if (file.is_go()) return std::nullopt;
  Binary binary{.segments = file.segments(), .image = file.contents()};
  for (const Binary::Symbol& symbol : host::read_symbols(file, nullptr, host::LookUp::kByName)) {
    if (symbol.name.starts_with("Py") || symbol.name.starts_with("_Py")) binary.symbols.push_back(symbol);
  }
  std::ranges::sort(binary.symbols, {}, &Binary::Symbol::name);
  if (binary.find("PyEval_EvalFrameEx") == nullptr) return std::nullopt;

  // Py_Version came with 3.11. Before it, a function that each version added tells.
  const Binary::Symbol* const stated = binary.find("Py_Version");
  const auto version = stated != nullptr ? read_as<uint32_t>(binary.bytes(stated->address, 4)) : 0;
  uint32_t minor = version >> 24 == 3 ? (version >> 16) & 0xff : 0;
  if (stated == nullptr && binary.find("PyCMethod_New") != nullptr)
    minor = binary.find("PyIter_Send") != nullptr ? 10 : 9;
  PythonInterpreter python{.version = minor != 0 ? fmt::format("3.{}", minor) : "3.8 or older"};
  if (stated != nullptr) python.version = fmt::format("{}.{}", version >> 24, (version >> 16) & 0xff);
  // Layouts change until the first release candidate.
  if (stated != nullptr && ((version >> 4) & 0xf) < kReleaseCandidate) {
    python.version += " before its release";
    return python;
  }

  const Binary::Symbol* const runtime = binary.find("_PyRuntime");
  const Binary::Symbol* const evaluation = binary.find("_PyEval_EvalFrameDefault");
  if (runtime == nullptr || evaluation == nullptr || file.is_32_bit()) return python;
  python.layout = python_layout(minor, binary.bytes(runtime->address, runtime->size));
  if (!python.layout) return python;
  python.layout->runtime =
      runtime->address - evaluation->address + binary.file_offset(evaluation->address).value_or(0);
  if (python.layout->c_frame == 0 && python.layout->entry != abi::PythonLayout::kShim)
    python.evaluation = find_evaluation(file, *evaluation);
  return python;
}

uint32_t PythonInterpreter::flags_at(uint64_t address) const {
  const bool evaluates = std::ranges::any_of(evaluation, [&](const host::CallFrames::Range& range) {
    return address >= range.begin && address < range.end;
  });
  return abi::UnwindRule::kInInterpreter | (evaluates ? abi::UnwindRule::kInEvaluation : 0);
}

bool may_be_python(std::string_view path) {
  return base_name(path).starts_with("python") || base_name(path).starts_with("libpython");
}

}  // namespace sonde::symbols
