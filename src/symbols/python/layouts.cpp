#include "symbols/python/layouts.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/bytes.h"

namespace sonde::symbols {
namespace {

using Layout = abi::PythonLayout;

// From this version on, _PyRuntime begins with a table of the build's own offsets, _Py_DebugOffsets.
constexpr uint32_t kFirstToDescribeItself = 13;
constexpr std::string_view kCookie = "xdebugpy";
constexpr size_t kIsFreeThreadedAt = 16;

// A new version is a new row. Up to 3.12 it has what offsetof() gives with that version's internal headers,
// for 64 bits. Later rows say instead where _Py_DebugOffsets has each of kDescribed.
// clang-format off
constexpr auto kLayouts = std::to_array<Layout>({
    {.runtime_interpreters = 32, .interpreter_next = 0, .interpreter_threads = 8, .thread_next = 8,
     .thread_id = 176, .thread_frame = 24, .frame_previous = 24, .frame_code = 32, .frame_position = 104,
     .code_name = 112, .code_file = 104, .code_lines = 120, .code_first_line = 40, .object_length = 16,
     .ascii_size = 48, .entry = Layout::kEveryFrame, .minor_version = 9},
    {.runtime_interpreters = 32, .interpreter_next = 0, .interpreter_threads = 8, .thread_next = 8,
     .thread_id = 176, .thread_frame = 24, .c_frame = 48, .c_frame_previous = 8, .frame_previous = 24,
     .frame_code = 32, .frame_position = 96, .code_name = 112, .code_file = 104, .code_lines = 120,
     .code_first_line = 40, .object_length = 16, .ascii_size = 48, .entry = Layout::kEveryFrame,
     .minor_version = 10},
    {.runtime_interpreters = 40, .interpreter_next = 0, .interpreter_threads = 16, .thread_next = 8,
     .thread_id = 152, .thread_frame = 8, .c_frame = 56, .c_frame_previous = 16, .frame_previous = 48,
     .frame_code = 32, .frame_position = 56, .frame_entry = 68, .code_name = 128, .code_file = 112,
     .code_lines = 136, .code_first_line = 72, .code_bytecode = 184, .object_length = 16, .ascii_size = 48,
     .entry = Layout::kFlagged, .is_frame_in_c_frame = 1, .minor_version = 11},
    {.runtime_interpreters = 40, .interpreter_next = 0, .interpreter_threads = 72, .thread_next = 8,
     .thread_id = 136, .thread_frame = 0, .c_frame = 56, .c_frame_previous = 8, .frame_previous = 8,
     .frame_code = 0, .frame_position = 56, .frame_entry = 70, .code_name = 128, .code_file = 112,
     .code_lines = 136, .code_first_line = 68, .code_bytecode = 192, .object_length = 16, .ascii_size = 40,
     .entry = Layout::kShim, .is_frame_in_c_frame = 1, .minor_version = 12},
    {.runtime_interpreters = 40, .interpreter_next = 64, .interpreter_threads = 72, .thread_next = 168,
     .thread_id = 192, .thread_frame = 184, .frame_previous = 232, .frame_code = 240, .frame_position = 248,
     .frame_entry = 264, .code_name = 296, .code_file = 280, .code_lines = 304, .code_first_line = 312,
     .code_bytecode = 344, .object_length = 552, .ascii_size = 560, .entry = Layout::kShim,
     .minor_version = 13},
    {.runtime_interpreters = 40, .interpreter_next = 64, .interpreter_threads = 72, .thread_next = 192,
     .thread_id = 216, .thread_frame = 208, .frame_previous = 256, .frame_code = 264, .frame_position = 272,
     .frame_entry = 288, .frame_copy = 304, .code_name = 336, .code_file = 320, .code_lines = 344,
     .code_first_line = 352, .code_bytecode = 384, .code_copies = 392, .object_length = 632,
     .ascii_size = 640, .entry = Layout::kShim, .minor_version = 14},
    {.runtime_interpreters = 40, .interpreter_next = 64, .interpreter_threads = 72, .thread_next = 192,
     .thread_id = 240, .thread_frame = 208, .frame_previous = 320, .frame_code = 328, .frame_position = 336,
     .frame_entry = 352, .frame_copy = 368, .code_name = 400, .code_file = 384, .code_lines = 408,
     .code_first_line = 416, .code_bytecode = 448, .code_copies = 456, .object_length = 728,
     .ascii_size = 736, .entry = Layout::kShim, .minor_version = 15},
});

constexpr std::array kDescribed{
    &Layout::runtime_interpreters, &Layout::interpreter_next, &Layout::interpreter_threads,
    &Layout::thread_next, &Layout::thread_id, &Layout::thread_frame, &Layout::frame_previous,
    &Layout::frame_code, &Layout::frame_position, &Layout::frame_entry, &Layout::frame_copy,
    &Layout::code_name, &Layout::code_file, &Layout::code_lines, &Layout::code_first_line,
    &Layout::code_bytecode, &Layout::code_copies, &Layout::object_length, &Layout::ascii_size};
// clang-format on

}  // namespace

std::optional<Layout> python_layout(uint32_t minor, std::string_view runtime_bytes) {
  const auto* const row = std::ranges::find(kLayouts, minor, &Layout::minor_version);
  if (row == kLayouts.end()) return std::nullopt;
  Layout layout = *row;
  if (minor >= kFirstToDescribeItself) {
    if (!runtime_bytes.starts_with(kCookie)) return std::nullopt;
    for (const auto member : kDescribed) {
      if (layout.*member != 0) layout.*member = read_as<uint32_t>(runtime_bytes, layout.*member);
    }
  }
  // Without the GIL, the first flag of a str has a byte of its own from 3.14 on.
  const bool has_wide_flag = minor >= 14 && read_as<uint64_t>(runtime_bytes, kIsFreeThreadedAt) != 0;
  layout.kind_shift = has_wide_flag ? 8 : 2;
  // The length and address of its UTF-8 follow, and up to 3.11 the length of a wchar_t form too.
  layout.unicode_size = layout.ascii_size + (minor >= 12 ? 16 : 24);
  layout.frame_size = std::max({layout.frame_previous + 8, layout.frame_code + 8, layout.frame_position + 8,
                                layout.frame_entry + 1, layout.frame_copy + 4});
  layout.code_size =
      std::max({layout.code_name, layout.code_file, layout.code_lines, layout.code_copies}) + 8;
  return layout;
}

std::string known_python_versions() {
  return fmt::format("3.{} to 3.{}", kLayouts.front().minor_version, kLayouts.back().minor_version);
}

}  // namespace sonde::symbols
