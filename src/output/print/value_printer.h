#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>

#include "artifact/artifact.h"
#include "output/data/names.h"
#include "output/data/value.h"
#include "output/kernel_format/events.h"
#include "output/print/buffer.h"
#include "output/print/cgroups.h"
#include "output/print/stack_frames.h"

namespace sonde::output {

enum class Style : uint8_t {
  kPlain,
  kTerminal,  // control characters from traced data are escaped
  kCompact,   // no spaces of our own, as in the keys of JSON objects
};

enum class BufferStyle : uint8_t { kPrintable, kEscaped, kSpaced };

// Turns the bytes of any layout into text or JSON.
class ValuePrinter {
 public:
  ValuePrinter(const artifact::Artifact& artifact, Names& names);

  void text(Buffer& out, const Value& value, Style style);
  // As text(), without the parentheses around a tuple.
  void key(Buffer& out, const Value& value, Style style);
  void json(Buffer& out, const Value& value);
  // Text that the traced system chose, or that the script may have.
  void string(Buffer& out, std::string_view text, Style style) const {
    if (style == Style::kTerminal) {
      terminal_string(out, text);
    } else {
      out.put(text);
    }
  }
  static void buffer(Buffer& out, const Value& value, BufferStyle style);

  [[nodiscard]] const artifact::Artifact& artifact() const { return *artifact_; }
  StackFrames& frames() { return frames_; }
  trace::Events& events() { return events_; }

 private:
  void terminal_string(Buffer& out, std::string_view text) const;
  void parts(Buffer& out, const Value& value, Style style);
  void variant(Buffer& out, const Value& value, Style style);
  void stack(Buffer& out, const Value& value, Style style);
  void symbol(Buffer& out, const Symbol& symbol, uint64_t address, Style style);
  void user_name(Buffer& out, uint64_t id);
  void looked_up(Buffer& out, const Value& value, Style style);
  [[nodiscard]] const std::string& text_at(uint32_t index) const;

  const artifact::Artifact* artifact_;
  StackFrames frames_;
  trace::Events events_;
  Cgroups cgroups_;
  std::unordered_set<std::string_view> own_texts_;
  std::unordered_map<uint64_t, std::string> user_names_;
  Buffer scratch_;
  Buffer json_scratch_;
};

}  // namespace sonde::output
