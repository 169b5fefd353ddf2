#include "lower/values/memory.h"

#include <linux/bpf.h>

#include <algorithm>
#include <set>

#include "arch/arch.h"
#include "artifact/value_abi.h"
#include "base/scoped_value.h"
#include "base/suggest.h"
#include "builtins/families.h"
#include "host/binary/linkage.h"
#include "host/host.h"
#include "lower/context/arguments.h"
#include "lower/context/moves.h"
#include "lower/context/sites.h"
#include "lower/context/span.h"
#include "lower/context/task.h"
#include "lower/values/fields.h"
#include "lower/values/rvalue.h"
#include "lower/values/storage.h"

namespace sonde::builtins {
namespace {

using artifact::Constant;
using artifact::Hook;

constexpr uint32_t kPathMax = 4096;
constexpr uint64_t kLargestErrno = 4095;

Value bytes_argument(const Call& call, size_t index) {
  return call[index].is(Form::kParameter) || call[index].is(Form::kArgs) ? lower::rvalue(call.e, call[index])
                                                                         : call[index];
}

Value read_buffer(Emitter& e, const Value& source, Word length) {
  const uint64_t longest = e.config().max_strlen;
  const uint64_t capacity = length.is_constant() ? std::min(length.value(), longest) : longest;
  return lower::read_prefixed(e, e.types.buffer(static_cast<uint32_t>(capacity)), lower::locate(e, source),
                              length);
}

Value lower_buf(Call& call) {
  const Value source = bytes_argument(call, 0);
  if (call.size() > 1) {
    if (call[1].is_constant() && call[1].word.signed_value() < 0)
      return call.wrong_argument(1, "a length that is not negative");
    return read_buffer(call.e, source, call[1].word);
  }
  if (source.length) return read_buffer(call.e, source, *source.length);
  if (source.is(Kind::kArray)) return read_buffer(call.e, source, source.type->size);
  if (source.is(Kind::kString)) return read_buffer(call.e, source, source.type->count);
  return call.wrong_argument(0, "an array, or a length as well", "write buf(address, length)");
}

// An integer is compared as its own bytes, not as an address.
Value compared_bytes(const Call& call, size_t index) {
  Emitter& e = call.e;
  Value source = bytes_argument(call, index);
  if (source.type->is_integer()) source = lower::copy_value(e, source, source.type);
  const Value bytes = read_buffer(e, source, call[2].word);
  e.keep_in_frame(bytes.address);
  return bytes;
}

Value lower_memcmp(Call& call) {
  Emitter& e = call.e;
  const Value left = compared_bytes(call, 0);
  const Value right = compared_bytes(call, 1);
  const Address order = e.word_slot("order", 0);
  if (left.type->count == 0) return e.signed_value(0, 4);
  e.loop(e.load(left.address, 4), [&](Word index) {
    const Word at = e.at_most(index, left.type->count - 1);
    const Word gap = e.subtract(e.load(e.indexed(left.address + sizeof(abi::BufferHeader), at), 1),
                                e.load(e.indexed(right.address + sizeof(abi::BufferHeader), at), 1));
    e.store(order, gap);
    e.leave_if(gap, 1);
  });
  return e.signed_value(e.load(order), 4);
}

template <Space kSpace>
Value lower_space(Call& call) {
  Value value = call[0];
  if (value.is(Form::kRemote)) {
    value.space = kSpace;
    return value;
  }
  value = lower::rvalue(call.e, value);
  if (value.is(Kind::kPointer)) value.type = call.e.types.pointer(value.type->element, kSpace);
  // An integer is left as it is, since its value tells whether it is a kernel or a user address.
  return value.type->is_scalar() || value.is_unknown() ? value
                                                       : call.wrong_argument(0, "a pointer or an address");
}

std::optional<Word> kernel_address(const Call& call, const std::string& name) {
  Emitter& e = call.e;
  if (e.is_portable()) return e.late({.kind = Constant::Kind::kKernelSymbol, .name = name});
  const Result<uint64_t> address = e.unit.host.kernel_symbol(name);
  if (address) return *address;
  const std::string nearest =
      address.error().code == ENOENT ? did_you_mean(name, e.unit.host.kernel_symbol_names()) : "";
  e.error("unknown-symbol"_tag, call.ranges[0], address.error().message)
      .help(nearest.empty() ? address.error().help : nearest);
  return std::nullopt;
}

Value lower_kaddr(Call& call) {
  const std::optional<Word> address = kernel_address(call, call[0].text);
  return address ? call.e.unsigned_value(*address) : call.e.unknown();
}

Value lower_percpu_kaddr(Call& call) {
  Emitter& e = call.e;
  const std::optional<Word> variable = kernel_address(call, call[0].text);
  const std::optional<Word> offsets = variable ? kernel_address(call, "__per_cpu_offset") : std::nullopt;
  if (!variable || !offsets) return e.unknown();
  const Word cpu = call.size() > 1 ? call[1].word : e.cpu();
  const Word address = e.choose(
      e.less(cpu, e.late({.kind = Constant::Kind::kCpuCount})),
      [&] {
        return e.add(*variable, lower::read_word(e, e.add(*offsets, e.shift_left(cpu, 3)), Space::kKernel));
      },
      [] { return Word(0); });
  return lower::scalar_value(e.types.pointer(e.types.integer(8, false), Space::kKernel), address);
}

// A program may have its own copy of a library's variable, and the library then uses that one too. It finds
// it through this slot of its global offset table.
std::optional<uint64_t> table_slot_of(const host::Binary& library, std::string_view name) {
  if (library.file == nullptr || library.find(name)->kind != host::Binary::Symbol::Kind::kData)
    return std::nullopt;
  for (const auto& [address, slot] : host::read_linkage(*library.file).slots) {
    if (slot.symbol == name) return address;
  }
  return std::nullopt;
}

void warn_if_ambiguous(const Call& call, const host::Binary& file, const host::UserSymbol& chosen) {
  std::set<uint64_t> addresses{chosen.address};
  for (const host::Binary::Symbol& symbol :
       std::ranges::equal_range(file.symbols, chosen.name, {}, &host::Binary::Symbol::name)) {
    if (!symbol.is_old_version) addresses.insert(symbol.address);
  }
  if (addresses.size() == 1) return;
  call.e
      .warning("ambiguous-symbol"_tag, call.ranges[0],
               fmt::format("{} symbols are named '{}', and this is the one at {:#x}", addresses.size(),
                           call[0].text, chosen.address))
      .help("they are static in different source files: rename one, or use its address");
}

Value lower_uaddr(Call& call) {
  Emitter& e = call.e;
  if (!e.is_in_uprobe()) return call.wrong_probe("uprobes, uretprobes and USDT probes");
  const std::string& binary = e.first_site().target;
  if (std::ranges::any_of(e.program().sites,
                          [&](uint32_t site) { return e.unit.artifact.sites[site].target != binary; })) {
    return call.wrong_probe("probes on a single binary");
  }
  const Result<host::UserSymbol> symbol = e.unit.host.user_symbol(binary, call[0].text);
  if (!symbol) {
    e.error("unknown-symbol"_tag, call.ranges[0], symbol.error().message).help(symbol.error().help);
    return e.unknown();
  }
  e.program().bound_to_sites = e.program().bound_to_build = true;
  const bool is_narrow = symbol->size == 1 || symbol->size == 2 || symbol->size == 4;
  const Type target = e.types.integer(is_narrow ? static_cast<uint32_t>(symbol->size) : 8, false);
  const host::Binary& file = **e.unit.host.binary(binary);
  warn_if_ambiguous(call, file, *symbol);
  const Word bias = lower::load_bias(e, *symbol);
  const std::optional<uint64_t> slot =
      symbol->in_executable ? std::nullopt : table_slot_of(file, symbol->name);
  const Word address =
      slot ? lower::read_word(e, e.add(bias, *slot), Space::kUser) : e.add(bias, symbol->address);
  return lower::scalar_value(e.types.pointer(target, Space::kUser), address);
}

Value lower_container_of(Call& call) {
  Emitter& e = call.e;
  const Type type = call[1].type;
  if (!type->is(Kind::kStruct)) return call.wrong_argument(1, "a struct", "write typeof(struct NAME)");
  const ScopedValue at(e.range, call.ranges[2]);
  const std::optional<Word> offset = lower::offset_of(e, type, call[2].text);
  if (!offset) return e.unknown();
  return lower::scalar_value(e.types.pointer(type, call[0].type->space), e.subtract(call[0].word, *offset));
}

Value lower_path(Call& call) {
  Emitter& e = call.e;
  if (!e.hook().takes_kfuncs) {
    return call.wrong_probe("fentry, fexit and iter probes");
  }
  const Type target = call[0].is(Kind::kPointer) ? call[0].type->element : call[0].type;
  if (target->name != "struct path")
    return call.wrong_argument(0, "a struct path", "such as args.file.f_path");
  const uint64_t size = std::min(call.word_or(1, e.config().max_strlen).value(), e.config().max_strlen);
  if (size == 0) return call.wrong_argument(1, "a size above 0");
  const Address whole = e.slot("path", kPathMax);
  e.keep_in_frame(whole);
  const Address length = e.word_slot("length", 0);
  const bool is_known = lower::with_trusted_pointer(e, call[0], [&](Word path) {
    e.store(length, e.extend(e.helper(BPF_FUNC_d_path, {path, e.pointer_to(whole), kPathMax}), 4, true));
  });
  if (!is_known) return call.wrong_argument(0, "a path that is reached from args, retval, ctx or curtask");
  e.when(e.less(e.load(length), 1, true), [&] {
    e.store(whole, 0);
    e.store(length, 1);
    e.count_loss(Cause::kReadFailed);
  });
  const Word cut = e.select(e.less(size, e.load(length)), e.subtract(e.load(length), size), 0);
  const lower::Pointer start{.address = e.add(e.scalar(e.pointer_to(whole)), cut), .space = Space::kKernel};
  return lower::read_string(e, start, static_cast<uint32_t>(size), size - 1);
}

Value lower_write_user(Call& call) {
  Emitter& e = call.e;
  const Value bytes = read_buffer(e, bytes_argument(call, 1), call[2].word);
  const Word length = e.at_most(e.load(bytes.address, 4), bytes.type->count);
  const Word written = e.choose(
      length,
      [&] {
        const Word size = e.add(e.at_most(e.subtract(length, 1), std::max(bytes.type->count, 1U) - 1), 1);
        return e.equal(
            e.helper(BPF_FUNC_probe_write_user,
                     {call[0].word, e.pointer_to(bytes.address + sizeof(abi::BufferHeader)), size}),
            0);
      },
      [] { return Word(1); });
  return e.boolean(written);
}

}  // namespace

Family memory_family() {
  const auto unread = [](std::string_view name) { return param::required(name, Accepts::kUnread); };
  const Parameter symbol = param::required("symbol", Accepts::kConstantString);
  const Parameter length = param::required("length", Accepts::kInteger);
  return {
      "Memory",
      {
          {.name = "buf",
           .parameters = {unread("address"), param::optional("length", Accepts::kInteger)},
           .result = "buffer",
           .flags = kPure,
           .help = "The bytes at an address or of an array, at most `max_strlen`.",
           .lower = lower_buf},
          {.name = "memcmp",
           .parameters = {unread("a"), unread("b"), length},
           .result = "int32",
           .flags = kPure,
           .help = "The difference between the first bytes that differ, or 0.",
           .lower = lower_memcmp},
          {.name = "bswap",
           .parameters = {param::required("n", Accepts::kInteger)},
           .result = "unsigned, as wide",
           .flags = kPure,
           .help = "The integer with its bytes reversed.",
           .lower =
               [](Call& call) {
                 return call.e.unsigned_value(call.e.byte_swap(call[0].word, call[0].type->size),
                                              call[0].type->size);
               }},
          {.name = "kptr",
           .parameters = {unread("pointer")},
           .result = "pointer",
           .flags = kPure,
           .help = "Marks a pointer as the kernel's. Unmarked ones are told apart by their value.",
           .lower = lower_space<Space::kKernel>},
          {.name = "uptr",
           .parameters = {unread("pointer")},
           .result = "pointer",
           .flags = kPure,
           .help = "Marks a pointer as the process's.",
           .lower = lower_space<Space::kUser>},
          {.name = "container_of",
           .parameters = {param::required("pointer", Accepts::kAddress),
                          param::required("type", Accepts::kType),
                          param::required("member", Accepts::kMember)},
           .result = "type *",
           .flags = kPure,
           .help =
               "The struct around a member, as in `container_of($node, typeof(struct task_struct), tasks)`.",
           .lower = lower_container_of},
          {.name = "is_err",
           .parameters = {param::required("pointer", Accepts::kAddress)},
           .result = "bool",
           .flags = kPure,
           .help = "Whether the pointer encodes an errno, as the kernel's `IS_ERR` tells.",
           .lower = [](Call& call) { return call.e.boolean(call.e.less(~kLargestErrno, call[0].word)); }},
          {.name = "kaddr",
           .parameters = {symbol},
           .result = "uint64",
           .flags = kPure,
           .help = R"(The address of a kernel symbol. Write `"module:name"` where several have the name.)",
           .lower = lower_kaddr},
          {.name = "percpu_kaddr",
           .parameters = {symbol, param::optional("cpu", Accepts::kInteger)},
           .result = "uint64 *",
           .flags = kPure,
           .help =
               "The address of a per-CPU variable, for this CPU or another; null if there is no such CPU.",
           .lower = lower_percpu_kaddr},
          {.name = "uaddr",
           .parameters = {symbol},
           .result = "pointer",
           .flags = kPure,
           .help = "The address of a symbol of the probed binary.",
           .lower = lower_uaddr},
          {.name = "path",
           .parameters = {unread("path"), param::optional("size", Accepts::kConstantInteger)},
           .result = "string",
           .flags = kPure,
           .help =
               "The name of a `struct path`, cut at the front if need be. The kernel allows it in iterators "
               "and in fentry on a few functions.",
           .lower = lower_path},
          {.name = "write_user",
           .parameters = {param::required("to", Accepts::kAddress), unread("from"), length},
           .result = "bool",
           .flags = kUnsafe,
           .help = "Writes into the current process, and tells whether it could.",
           .lower = lower_write_user},
      }};
}

}  // namespace sonde::builtins
