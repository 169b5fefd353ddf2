#include <linux/bpf.h>

#include "artifact/abi.h"
#include "builtins/families.h"
#include "builtins/format.h"
#include "lower/context/entry_memory.h"
#include "lower/maps/whole_maps.h"
#include "lower/values/events.h"
#include "lower/values/library.h"
#include "lower/values/memory.h"
#include "lower/values/storage.h"

namespace sonde::builtins {
namespace {

using artifact::Action;

using lower::kJoinedBytes;
using lower::kMostJoinedStrings;
constexpr size_t kMostSeqArguments = 12;

template <Action::Kind kKind>
Value lower_formatted(Call& call) {
  if (std::optional<std::vector<Value>> values = format_arguments(call)) {
    Action action{.kind = kKind, .format = with_constant_characters(call[0].text, *values)};
    if (kKind == Action::Kind::kSystem) {
      call.e.unit.inference.learn(call.e.unit.inference.calls_system);
      for (uint32_t i = 0; i < values->size(); ++i) {
        if (is_own((*values)[i])) action.own_arguments.push_back(i);
      }
    }
    if (kKind == Action::Kind::kErrorf || kKind == Action::Kind::kWarnf) {
      const std::vector<Diagnostic::Note>& calls = call.e.unit.reporter.expansions;
      for (size_t i = calls.size(); i-- > 0;)
        action.expansions.push_back(call.e.unit.location(calls[i].range));
    }
    lower::send(call.e, std::move(action), *std::move(values));
  }
  return call.e.nothing();
}

// A pinned iterator outlives sonde, so the kernel has to format its output.
void print_to_iterator(const Call& call, const std::vector<Value>& values) {
  Emitter& e = call.e;
  const Address words = e.slot("arguments", static_cast<uint32_t>(8 * values.size()));
  for (size_t i = 0; i < values.size(); ++i) {
    const bool is_string = values[i].is(Kind::kString);
    if (i >= kMostSeqArguments || (!is_string && !values[i].type->is_scalar())) {
      static_cast<void>(
          call.wrong_argument(i + 1, "one of at most 12 numbers or strings", "the iterator is pinned"));
      return;
    }
    const Word word =
        is_string
            ? lower::locate(e, lower::copy_value(e, values[i], e.types.string(values[i].type->count + 1)))
                  .address
            : values[i].word;
    e.store(words + static_cast<int64_t>(8 * i), word);
  }
  const std::string format = call[0].text + '\0';
  const Address text = e.unit.read_only(fmt::format("__bt__format{}", e.unit.text(format)), format);
  const Word file = e.load(Emitter::at(e.load(Emitter::at(e.context_pointer()))));
  e.helper(BPF_FUNC_seq_printf, {file, e.pointer_to(text), format.size(),
                                 values.empty() ? Word(0) : e.pointer_to(words), 8 * values.size()});
}

Value lower_printf(Call& call) {
  if (!call.e.has_hook(artifact::Hook::kIterator) || call.e.first_site().target.empty()) {
    return lower_formatted<Action::Kind::kPrintf>(call);
  }
  if (const std::optional<std::vector<Value>> values = format_arguments(call))
    print_to_iterator(call, *values);
  return call.e.nothing();
}

Value lower_print(Call& call) {
  if (call[0].is(Form::kMap)) {
    lower::print_map(call.e, *call[0].map, call.word_or(1, 0), call.word_or(2, 0));
  } else if (call.size() > 1) {
    call.e.error("argument-count"_tag, "print() takes one value, and no format")
        .help(call[0].is(Form::kText) && call[0].text.contains('%')
                  ? "write printf() for a format"
                  : "print several values as a tuple, print((a, b)), or with printf()");
    return call.e.unknown();
  } else {
    lower::send(call.e, {.kind = Action::Kind::kPrint}, {lower::as_shown(call.e, call[0])});
  }
  return call.e.nothing();
}

Value lower_time(Call& call) {
  lower::send(call.e, {.kind = Action::Kind::kTime, .format = call.size() > 0 ? call[0].text : "%H:%M:%S\n"},
              {});
  return call.e.nothing();
}

Value lower_join(Call& call) {
  Emitter& e = call.e;
  constexpr uint32_t kHeader = sizeof(abi::RecordHeader);
  const auto longest = static_cast<uint32_t>(e.config().max_strlen);
  const Space space = call[0].type->space;
  const std::optional<lower::EntryLink> entry = call[0].entry;
  const Address record = e.slot("joined", kHeader + kJoinedBytes + longest + 16);
  const Address array = e.word_slot("array", call[0].word);
  const Address used = e.word_slot("used", 0);
  const auto end = [&] { return e.indexed(record + kHeader, e.at_most(e.load(used), kJoinedBytes)); };
  e.loop(kMostJoinedStrings + 1, [&](Word index) {
    const lower::Pointer element{
        .address = e.add(e.load(array), e.shift_left(index, 3)), .space = space, .entry = entry};
    const Value string = lower::value_at(e, e.types.pointer(e.types.void_type(), space), element);
    e.leave_if(e.equal(string.word, 0), 1);
    e.when(e.bit_or(e.equal(index, kMostJoinedStrings), e.less(kJoinedBytes, e.load(used))), [&] {
      const Word offset = e.at_most(e.load(used), kJoinedBytes + longest);
      e.store(e.indexed(record + kHeader, offset), lower::string_word(e, e.literal("..."), 0));
      e.store(used, e.add(offset, 4));
      e.leave(1);
    });
    e.store(used, e.add(e.load(used), lower::read_string_bytes(e, end(), longest, lower::locate(e, string))));
  });
  lower::send_record(e, {.kind = Action::Kind::kJoin, .format = call.size() > 1 ? call[1].text : " "}, record,
                     e.add(e.at_most(e.load(used), kJoinedBytes + longest + 4), kHeader));
  return e.nothing();
}

}  // namespace

Family output_family() {
  const std::vector<Parameter> formatted = {param::required("format", Accepts::kConstantString),
                                            param::rest("value", Accepts::kUnread)};
  return {
      "Output",
      {
          {.name = "printf",
           .parameters = {{.name = "format",
                           .accepts = Accepts::kConstantString,
                           .advice = R"(put the format first, as in printf("%s\n", comm); or use print())"},
                          formatted[1]},
           .help = "Prints as C does. `%s` takes any printable value, but a `char` pointer needs `str()`; "
                   "`%r`, `%rx` "
                   "and `%rh` take buffers, and `%gr` takes GFP flags.",
           .lower = lower_printf},
          {.name = "print",
           .parameters = {param::required("value or @map", Accepts::kMapOrValue),
                          param::optional("top", Accepts::kInteger),
                          param::optional("divisor", Accepts::kInteger)},
           .help = "Prints a value or a map. Of a map, `top` keeps the largest entries and `divisor` scales "
                   "them.",
           .lower = lower_print},
          {.name = "errorf",
           .parameters = formatted,
           .help = "Prints an error with its place in the script.",
           .lower = lower_formatted<Action::Kind::kErrorf>},
          {.name = "warnf",
           .parameters = formatted,
           .help = "The same as a warning, which `--no-warnings` hides.",
           .lower = lower_formatted<Action::Kind::kWarnf>},
          {.name = "time",
           .parameters = {param::optional("format", Accepts::kConstantString)},
           .help = "Prints the time at which sonde handles the event, formatted by strftime(3).",
           .lower = lower_time},
          {.name = "join",
           .parameters = {param::required("strings", Accepts::kAddress),
                          param::optional("separator", Accepts::kConstantString)},
           .help =
               "Prints an array of strings that ends in a null pointer, such as `argv`. After 128 strings "
               "or 8 KB, `...` stands for the rest.",
           .lower = lower_join},
          {.name = "cat",
           .parameters = formatted,
           .help = "Prints the file with the formatted name, up to `max_cat_bytes`.",
           .lower = lower_formatted<Action::Kind::kCat>},
          {.name = "system",
           .parameters = formatted,
           .flags = kUnsafe,
           .help =
               "Runs the formatted shell command and prints its output. Other output waits meanwhile. Traced "
               "text is [one word of data](reliability.md#shell-commands), never code.",
           .lower = lower_formatted<Action::Kind::kSystem>},
      }};
}

}  // namespace sonde::builtins
