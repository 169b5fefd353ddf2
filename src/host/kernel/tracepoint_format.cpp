#include "host/kernel/tracepoint_format.h"

#include <traceevent/event-parse.h>

#include <algorithm>
#include <memory>

#include "base/text.h"

namespace sonde::host {
namespace {

std::string element_type(std::string_view declared) {
  for (const std::string_view marker : {"__data_loc", "__rel_loc"}) {
    if (declared.starts_with(marker)) declared.remove_prefix(marker.size());
  }
  return std::string(trim(declared.substr(0, declared.find('['))));
}

TracepointFormat::Field convert(const tep_format_field& from) {
  using Storage = TracepointFormat::Field::Storage;
  const std::string_view declared = from.type;
  TracepointFormat::Field field{.name = from.name,
                                .type = element_type(declared),
                                .offset = static_cast<uint32_t>(from.offset),
                                .size = static_cast<uint32_t>(from.size),
                                .is_signed = (from.flags & TEP_FIELD_IS_SIGNED) != 0};
  if (declared.starts_with("__data_loc")) field.storage = Storage::kDataLoc;
  if (declared.starts_with("__rel_loc")) field.storage = Storage::kRelLoc;
  field.is_array = (from.flags & TEP_FIELD_IS_ARRAY) != 0 || field.storage != Storage::kInline;
  // Older kernels print a bound as it was written, such as "sizeof(struct in6_addr)" or "4 * 2".
  if (const size_t open = declared.find('['); open != std::string_view::npos && declared.ends_with(']')) {
    field.count = to_unsigned(declared.substr(open + 1, declared.size() - open - 2)).value_or(0);
  }
  return field;
}

// libtraceevent crashes where the text ends inside brackets, as it seems to at a NUL or after a quote.
bool is_safe_to_parse(std::string_view layout) {
  bool is_in_brackets = false;
  for (const char c : layout) {
    const bool is_plain = (c >= ' ' && c <= '~' && c != '"' && c != '\'') || c == '\t' || c == '\n';
    if (!is_plain || (is_in_brackets && c == '\n')) return false;
    if (c == '[' || c == ']') is_in_brackets = c == '[';
  }
  return !is_in_brackets;
}

}  // namespace

const TracepointFormat::Field* TracepointFormat::field(std::string_view name) const {
  const auto found = std::ranges::find(fields, name, &Field::name);
  return found == fields.end() ? nullptr : &*found;
}

Result<TracepointFormat> parse_tracepoint_format(std::string text) {
  // `print fmt` is most of the work of parsing, and has no bearing on the layout.
  const std::string fields = text.substr(0, text.find("print fmt:"));
  const std::string layout = fields + "print fmt: \"\"\n";
  const std::unique_ptr<tep_handle, decltype(&tep_free)> parser(tep_alloc(), tep_free);
  tep_event* event = nullptr;
  if (!parser || !is_safe_to_parse(fields) ||
      tep_parse_format(parser.get(), &event, layout.data(), layout.size(), "") != 0 || event == nullptr) {
    return failure("the tracepoint's format file is malformed");
  }
  TracepointFormat format{.id = static_cast<uint64_t>(event->id), .text = std::move(text), .record_size = 8};
  for (const tep_format_field* field = event->format.fields; field != nullptr; field = field->next) {
    const TracepointFormat::Field& added = format.fields.emplace_back(convert(*field));
    format.record_size = std::max(format.record_size, added.offset + added.size);
  }
  return format;
}

}  // namespace sonde::host
