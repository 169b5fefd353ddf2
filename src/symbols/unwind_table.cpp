#include "symbols/unwind_table.h"

#include <algorithm>

#include <optional>
#include "arch/arch.h"
#include "artifact/unwind_abi.h"
#include "host/binary/frame_rows.h"
#include "host/binary/source/go_table.h"
#include "symbols/undescribed.h"

namespace sonde::symbols {
namespace {

using host::FrameRow;
using Place = FrameRow::Saved::Place;
using Rule = abi::UnwindRule;

constexpr int64_t kWord = sizeof(uint64_t);
constexpr uint32_t kAskRuntime = Rule::of(Rule::kCopy);

bool is_unchanged(const FrameRow::Saved& saved) {
  return saved.place == Place::kSame || saved.place == Place::kNowhere;
}

// The bits of a rule for the slot of a register.
std::optional<uint32_t> slot_of(const FrameRow::Saved& saved, const FrameRow& row) {
  if (is_unchanged(saved)) return 0;
  if (saved.place != Place::kFromFrameAddress || saved.offset % kWord != 0 || saved.offset >= 0)
    return std::nullopt;
  if (saved.offset >= -kWord * Rule::kSavedMask) return (-saved.offset / kWord) << Rule::kSavedShift;
  const int64_t from_base = ((row.base_offset + saved.offset) / kWord) + 1;
  if (!arch::kLinkRegister || from_base < 1 || from_base > Rule::kSavedMask) return std::nullopt;
  return (from_base << Rule::kSavedShift) | Rule::kSavedFromBase;
}

std::optional<uint32_t> saved_registers(const FrameRow& row) {
  if (!arch::kLinkRegister) return slot_of(row.frame_pointer, row);
  const std::optional<uint32_t> link = slot_of(row.return_address, row);
  if (!link || is_unchanged(row.frame_pointer)) return link;
  const bool is_pair = *link != 0 && row.frame_pointer == FrameRow::Saved{Place::kFromFrameAddress,
                                                                          row.return_address.offset - kWord};
  return is_pair ? std::optional(*link | Rule::kSavedPair) : std::nullopt;
}

uint32_t rule_of(const FrameRow& row) {
  if (row.return_address.place == Place::kNowhere) return Rule::of(Rule::kOutermost);
  if (row.is_signal_frame) return Rule::of(Rule::kSignal);
  const bool is_from_frame_pointer = row.base_register == arch::kDwarfFramePointer;
  const bool is_realigned = row.base == FrameRow::Base::kStored && is_from_frame_pointer &&
                            row.frame_pointer.place == Place::kAtFramePointer && !arch::kLinkRegister;
  const uint64_t bytes = is_realigned ? 0 - static_cast<uint64_t>(row.base_offset) : row.base_offset;
  const bool has_usual_return =
      arch::kLinkRegister || row.return_address == FrameRow::Saved{Place::kFromFrameAddress, -kWord};
  if (!has_usual_return || bytes % kWord != 0 || bytes / kWord > UINT32_MAX >> Rule::kAmountShift)
    return kAskRuntime;
  const auto amount = static_cast<uint32_t>(bytes / kWord);
  if (is_realigned) return Rule::of(Rule::kRealigned, amount);
  const std::optional<uint32_t> saved = saved_registers(row);
  if (!saved || row.base != FrameRow::Base::kRegister ||
      (!is_from_frame_pointer && row.base_register != arch::kDwarfStackPointer))
    return kAskRuntime;
  return Rule::of(is_from_frame_pointer ? Rule::kFramePointer : Rule::kStackPointer, amount) | *saved;
}

// Code with one rule, by its offsets in the file.
struct Stretch {
  uint32_t begin;
  uint32_t end;
  uint32_t rule;
};

class Stretches {
 public:
  Stretches(const host::ElfFile& binary, const PythonInterpreter* python)
      : segments_(binary.segments()), python_(python) {}

  void add(uint64_t begin, uint64_t end, uint32_t rule) {
    for (const host::Binary::Segment& segment : segments_) {
      if (!segment.is_code || begin - segment.address >= segment.file_size) continue;
      const uint64_t offset = begin - segment.address + segment.file_offset;
      if (offset >= UINT32_MAX || end - begin >= UINT32_MAX - offset) continue;
      all_.push_back({.begin = static_cast<uint32_t>(offset),
                      .end = static_cast<uint32_t>(offset + end - begin),
                      .rule = rule | (python_ != nullptr ? python_->flags_at(begin) : 0)});
    }
  }

  bool add_section(const host::ElfFile& file, host::FrameSection section) {
    const std::function<void(const FrameRow&)> add_row = [&](const FrameRow& row) {
      add(row.begin, row.end, rule_of(row));
    };
    return for_each_frame_entry(file, section,
                                [&](const host::FrameEntry& entry) { for_each_frame_row(entry, add_row); });
  }

  // Of two that overlap, the one that begins first counts.
  std::vector<uint64_t> rows(uint32_t rule_between) && {
    if (!std::ranges::is_sorted(all_, {}, &Stretch::begin)) std::ranges::sort(all_, {}, &Stretch::begin);
    std::vector<uint64_t> rows;
    rows.reserve(all_.size() * 5 / 4);
    const auto begin_row = [&](uint64_t offset, uint32_t rule) {
      if (rows.empty() || static_cast<uint32_t>(rows.back()) != rule) rows.push_back((offset << 32) | rule);
    };
    uint32_t covered = 0;
    for (const Stretch& stretch : all_) {
      if (stretch.end <= covered) continue;
      if (stretch.begin > covered) begin_row(covered, rule_between);
      begin_row(std::max(stretch.begin, covered), stretch.rule);
      covered = stretch.end;
    }
    begin_row(covered, rule_between);
    return rows;
  }

 private:
  std::vector<host::Binary::Segment> segments_;
  const PythonInterpreter* python_;
  std::vector<Stretch> all_;
};

}  // namespace

std::vector<uint64_t> make_unwind_table(const std::shared_ptr<host::ElfFile>& binary,
                                        const host::ElfFile* debug_file, const PythonInterpreter* python) {
  Stretches stretches(*binary, python);
  const std::optional<host::GoTable> go = host::GoTable::of(*binary);
  if (go) {
    go->for_each_frameless_range(
        [&](uint64_t begin, uint64_t end) { stretches.add(begin, end, abi::kRuleWithoutFrame); });
  }
  // libdw may know more: it also finds .eh_frame in a file that has no section headers.
  const bool may_have_frames = binary->section(".eh_frame") != nullptr || binary->section(".text") == nullptr;
  bool is_whole = !may_have_frames || stretches.add_section(*binary, host::FrameSection::kEhFrame);
  if (debug_file != nullptr) is_whole &= stretches.add_section(*debug_file, host::FrameSection::kDebugFrame);
  const host::CallFrames described(binary);
  for (const UndescribedCode& code : undescribed_code(*binary)) {
    if (!described.at(code.begin, [] { return nullptr; }))
      stretches.add(code.begin, code.end,
                    code.returns_from_signal ? Rule::of(Rule::kSignal) : abi::kRuleWithoutFrame);
  }
  const uint32_t flags = python != nullptr ? Rule::kInInterpreter : 0;
  return std::move(stretches).rows((is_whole ? abi::kRuleWithFrame : kAskRuntime) | flags);
}

}  // namespace sonde::symbols
