#include "output/print/value_printer.h"

#include <arpa/inet.h>
#include <pwd.h>

#include <array>

#include <fmt/format.h>
#include <cmath>
#include "artifact/value_abi.h"
#include "output/data/aggregate.h"
#include "output/print/call_tree_printer.h"
#include "output/print/clock.h"
#include "output/print/text.h"

namespace sonde::output {

namespace {

using artifact::StackMode;
using Kind = artifact::Layout::Kind;

void put_pointer(Buffer& out, uint64_t address) {
  out.put("0x");
  out.put_hex(address);
}

void begin_frame(Buffer& out, const StackFrame& frame, StackMode mode, Style style) {
  if (mode == StackMode::kPerf) {
    out.put('\t');
    out.put_hex(frame.address);
    out.put(' ');
  } else if (style != Style::kCompact && mode != StackMode::kRaw) {
    out.fill(' ', 8);
  }
}

void put_enum(Buffer& out, const Value& value) {
  const uint64_t bits = value.bits();
  const unsigned width = value.layout.size * 8;
  for (const artifact::Layout::Enumerator& enumerator : value.layout.enumerators) {
    if (extend_bits(enumerator.value, width, value.layout.is_signed) == bits) {
      out.put(enumerator.name);
      return;
    }
  }
  out.put_integer(bits, value.layout.is_signed);
}

// The fewest digits that tell it from its neighbours.
void put_float(Buffer& out, const Value& value) {
  out.put(value.layout.size == sizeof(float) ? fmt::format("{}", static_cast<float>(value.real()))
                                             : fmt::format("{}", value.real()));
}

// The index of the part that a Rust enum holds; 0 if its tag names none.
size_t chosen_variant(const Value& value) {
  const Value tag = value.part(0);
  size_t chosen = 0;
  for (size_t i = 1; i < value.part_count(); ++i) {
    const auto& known = value.layout.enumerators;
    const auto own =
        std::ranges::find(known, value.layout.fields[i].name, &artifact::Layout::Enumerator::name);
    if (own == known.end()) {
      chosen = i;
    } else if (extend_bits(own->value, std::min(tag.layout.size, 8U) * 8, tag.layout.is_signed) ==
               tag.bits()) {
      return i;
    }
  }
  return chosen;
}

void put_inet(Buffer& out, std::string_view bytes) {
  const auto address = read_as<abi::Inet>(bytes).address;
  std::array<char, INET6_ADDRSTRLEN> text{};
  if (inet_ntop(read_as<int>(bytes), address.data(), text.data(), text.size()) != nullptr)
    out.put(text.data());
}

void put_mac_address(Buffer& out, std::string_view bytes) {
  for (size_t i = 0; i < 6; ++i) {
    const auto byte = read_as<uint8_t>(bytes, i);
    if (i > 0) out.put(':');
    out.put("0123456789ABCDEF"[byte >> 4]);
    out.put("0123456789ABCDEF"[byte & 15]);
  }
}

void put_bare_frame(Buffer& out, const StackFrame& frame, StackMode mode) {
  if (mode == StackMode::kRaw) {
    out.put_hex(frame.address);
    return;
  }
  for (const char byte : frame.build_id) out.put_hex(static_cast<uint8_t>(byte), 2);
  if (!frame.build_id.empty()) out.put(' ');
  put_pointer(out, frame.address);
}

}  // namespace

ValuePrinter::ValuePrinter(const artifact::Artifact& artifact, Names& names)
    : artifact_(&artifact), frames_(names), events_(artifact, names) {
  for (const std::string& text : artifact.texts) {
    if (has_controls(text)) own_texts_.insert(text);
  }
}

const std::string& ValuePrinter::text_at(uint32_t index) const {
  static const std::string none;
  return index < artifact_->texts.size() ? artifact_->texts[index] : none;
}

void ValuePrinter::terminal_string(Buffer& out, std::string_view text) const {
  if (has_controls(text) && !own_texts_.contains(text)) {
    put_escaped(out, text);
  } else {
    out.put(text);
  }
}

void ValuePrinter::buffer(Buffer& out, const Value& value, BufferStyle style) {
  const std::string_view bytes = value.buffer();
  for (size_t i = 0, size = value.buffer_size(); i < size; ++i) {
    const auto byte = read_as<uint8_t>(bytes, i);
    if (style == BufferStyle::kPrintable && byte >= ' ' && byte <= '~') {
      out.put(static_cast<char>(byte));
      continue;
    }
    if (style != BufferStyle::kSpaced) out.put("\\x");
    if (style == BufferStyle::kSpaced && i > 0) out.put(' ');
    out.put_hex(byte, 2);
  }
}

void ValuePrinter::parts(Buffer& out, const Value& value, Style style) {
  const bool is_spaced = style != Style::kCompact;
  for (size_t i = 0; i < value.part_count(); ++i) {
    if (i > 0) out.put(is_spaced && value.kind() != Kind::kArray ? ", " : ",");
    if (value.kind() == Kind::kRecord) {
      out.put('.');
      out.put(value.layout.fields[i].name);
      out.put(is_spaced ? " = " : "=");
    }
    // The lines of a tree line up only if the first begins a line too.
    const Value part = value.part(i);
    const bool has_lines = part.kind() == Kind::kCallTree && part.buffer_size() != 0;
    if (has_lines) out.put('\n');
    text(out, part, style);
    if (has_lines) out.put('\n');
  }
}

void ValuePrinter::variant(Buffer& out, const Value& value, Style style) {
  const size_t chosen = chosen_variant(value);
  if (chosen == 0) return out.put("<invalid>");
  const Value payload = value.part(chosen);
  string(out, value.layout.fields[chosen].name, style);
  if (payload.part_count() == 0) return;
  if (payload.layout.fields[0].name != "__0") {
    out.put(style == Style::kCompact ? "" : " ");
    return text(out, payload, style);
  }
  for (size_t i = 0; i < payload.part_count(); ++i) {
    out.put(i == 0 ? "(" : style == Style::kCompact ? "," : ", ");
    text(out, payload.part(i), style);
  }
  out.put(')');
}

void ValuePrinter::symbol(Buffer& out, const Symbol& symbol, uint64_t address, Style style) {
  if (symbol.name.empty()) {
    put_pointer(out, address);
  } else {
    string(out, symbol.name, style);
  }
}

void ValuePrinter::stack(Buffer& out, const Value& value, Style style) {
  const StackMode mode = value.layout.stack_mode;
  const bool has_names = mode == StackMode::kBpftrace || mode == StackMode::kPerf;
  const StackDetail named = artifact_->config.show_debug_info ? StackDetail::kSource : StackDetail::kSymbols;
  const std::vector<StackFrame>& frames = frames_.of(value, has_names ? named : StackDetail::kAddresses);
  if (!frames.empty()) out.put('\n');
  for (const StackFrame& frame : frames) {
    if (frame.symbol == nullptr) {
      put_bare_frame(out, frame, mode);
      out.put('\n');
      continue;
    }
    for (const host::SourceFrame& inlined : frame.inlined()) {
      begin_frame(out, frame, mode, style);
      out.put(kInlinedLabel);
      string(out, inlined.inlined_function + source_suffix(inlined), style);
      out.put('\n');
    }
    begin_frame(out, frame, mode, style);
    symbol(out, *frame.symbol, frame.address, style);
    if (!frame.symbol->name.empty() && frame.is_native) {
      out.put('+');
      out.put_unsigned(frame.symbol->offset);
    }
    if (!frame.is_native && !frame.source.empty()) string(out, source_suffix(frame.source.back()), style);
    if (mode == StackMode::kPerf && value.kind() != Kind::kKernelStack) {
      out.put(" (");
      string(out, frame.symbol->module.empty() ? std::string_view("[unknown]") : frame.symbol->module, style);
      out.put(')');
    }
    if (frame.is_native && !frame.source.empty()) string(out, source_suffix(frame.source.back()), style);
    out.put('\n');
  }
}

void ValuePrinter::user_name(Buffer& out, uint64_t id) {
  const auto [entry, is_new] = user_names_.try_emplace(id);
  if (is_new) {
    const passwd* const user = getpwuid(static_cast<uid_t>(id));
    entry->second = user != nullptr ? user->pw_name : std::to_string(id);
  }
  out.put(entry->second);
}

// The kinds whose bytes only refer to their text.
void ValuePrinter::looked_up(Buffer& out, const Value& value, Style style) {
  const auto [text, site, number] = read_as<abi::DescribedNumber>(value.bytes);
  scratch_.clear();
  if (value.kind() == Kind::kTimestamp) {
    put_time(out, text_at(text), wall_time_of(number));
  } else if (value.kind() == Kind::kCgroupPath) {
    scratch_.put(cgroups_.paths(number, text_at(text)));
  } else if (value.kind() == Kind::kSymbolicField) {
    events_.put_symbolic(scratch_, site, text_at(text), number);
  } else {
    events_.put_record(scratch_, read_as<abi::BufferHeader>(value.bytes).site, value.buffer());
  }
  string(out, scratch_.view(), style);
}

void ValuePrinter::text(Buffer& out, const Value& value, Style style) {
  switch (value.kind()) {
    case Kind::kBool:
      out.put(value.bits() != 0 ? "true" : "false");
      break;
    case Kind::kInteger:
      out.put_integer(value.bits(), value.layout.is_signed);
      break;
    case Kind::kFloat:
      put_float(out, value);
      break;
    case Kind::kOptional:
      if (value.part(0).bits() != 0) return text(out, value.part(1), style);
      [[fallthrough]];
    case Kind::kUnavailable:
      out.put("<unavailable>");
      break;
    case Kind::kVariant:
      variant(out, value, style);
      break;
    case Kind::kPointer:
      put_pointer(out, value.bits());
      break;
    case Kind::kEnum:
      put_enum(out, value);
      break;
    case Kind::kString: {
      const std::string_view characters = value.string();
      string(out, characters, style);
      if (value.layout.marks_cut && characters.size() == value.layout.size) {
        out.put(artifact_->config.str_trunc_trailer);
      }
      break;
    }
    case Kind::kBuffer:
      buffer(out, value, BufferStyle::kPrintable);
      break;
    case Kind::kArray:
    case Kind::kTuple:
      out.put(value.kind() == Kind::kArray ? '[' : '(');
      parts(out, value, style);
      out.put(value.kind() == Kind::kArray ? ']' : ')');
      break;
    case Kind::kRecord:
      out.put(style == Style::kCompact ? "{" : "{ ");
      parts(out, value, style);
      out.put(style == Style::kCompact ? "}" : " }");
      break;
    case Kind::kInet:
      put_inet(out, value.bytes);
      break;
    case Kind::kMacAddress:
      put_mac_address(out, value.bytes);
      break;
    case Kind::kUsername:
      user_name(out, read_as<uint64_t>(value.bytes));
      break;
    case Kind::kKernelSymbol: {
      const auto address = read_as<uint64_t>(value.bytes);
      symbol(out, frames_.kernel_symbol(address), address, style);
      break;
    }
    case Kind::kUserSymbol: {
      const auto address = read_as<uint64_t>(value.bytes, sizeof(abi::Image));
      symbol(out, frames_.user_symbol(read_as<abi::Image>(value.bytes), address, false), address, style);
      break;
    }
    case Kind::kKernelStack:
    case Kind::kUserStack:
    case Kind::kUnwoundStack:
      stack(out, value, style);
      break;
    case Kind::kCallTree:
      put_call_tree(out, CallTree(value, *artifact_), style);
      break;
    case Kind::kTimestamp:
    case Kind::kCgroupPath:
    case Kind::kTraceRecord:
    case Kind::kSymbolicField:
      looked_up(out, value, style);
      break;
  }
}

void ValuePrinter::key(Buffer& out, const Value& value, Style style) {
  if (value.kind() == Kind::kTuple) {
    parts(out, value, style);
  } else {
    text(out, value, style);
  }
}

void ValuePrinter::json(Buffer& out, const Value& value) {
  if (value.kind() == Kind::kOptional && value.part(0).bits() != 0) return json(out, value.part(1));
  if (value.kind() == Kind::kBool || (value.kind() == Kind::kFloat && std::isfinite(value.real()))) {
    text(out, value, Style::kPlain);
  } else if (value.is_number()) {
    put_json_number(out, widen(value.bits(), value.layout.is_signed));
  } else if (value.kind() == Kind::kCallTree) {
    put_call_tree_json(out, CallTree(value, *artifact_));
  } else if (value.kind() == Kind::kBuffer) {
    out.put('[');
    for (size_t i = 0; i < value.buffer_size(); ++i) {
      if (i > 0) out.put(',');
      out.put_signed(read_as<int8_t>(value.buffer(), i));
    }
    out.put(']');
  } else if (value.has_parts()) {
    const bool is_object = value.kind() == Kind::kRecord;
    out.put(is_object ? '{' : '[');
    for (size_t i = 0; i < value.part_count(); ++i) {
      if (i > 0) out.put(is_object ? ", " : ",");
      if (is_object) {
        put_json_string(out, value.layout.fields[i].name);
        out.put(": ");
      }
      json(out, value.part(i));
    }
    out.put(is_object ? '}' : ']');
  } else {
    json_scratch_.clear();
    text(json_scratch_, value, Style::kPlain);
    put_json_string(out, json_scratch_.view());
  }
}

}  // namespace sonde::output
