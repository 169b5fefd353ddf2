#include <linux/bpf.h>

#include <algorithm>
#include <cstddef>
#include <map>

#include "arch/arch.h"
#include "artifact/abi.h"
#include "builtins/families.h"
#include "host/binary/source/go_table.h"
#include "host/host.h"
#include "lower/context/arguments.h"
#include "lower/context/moves.h"
#include "lower/context/open_calls.h"
#include "lower/context/task.h"
#include "lower/values/events.h"
#include "lower/values/fields.h"
#include "lower/values/memory.h"
#include "lower/values/storage.h"

namespace sonde::builtins {
namespace {

using artifact::StackMode;

constexpr uint32_t kDeepestStack = 127;  // the kernel's default for perf_event_max_stack
constexpr uint32_t kDeepestUnwoundStack = 1024;
constexpr uint32_t kPage = arch::kSmallestPage;
constexpr uint64_t kTracingFrames = 2;  // the program, and the kernel's caller of it

std::optional<Type> stack_type(const Call& call, Kind kind) {
  const uint32_t deepest = kind == Kind::kUnwoundStack ? kDeepestUnwoundStack : kDeepestStack;
  StackMode mode = call.e.config().stack_mode;
  uint64_t frames = kind == Kind::kUnwoundStack ? kDeepestStack * 2 : kDeepestStack;
  for (size_t i = 0; i < call.size(); ++i) {
    const Value& given = call[i];
    if (given.is(Form::kKeyword) && i == 0 && (given.text != "build_id" || kind == Kind::kUserStack)) {
      mode = given.text == "perf" ? StackMode::kPerf : StackMode::kBpftrace;
      if (given.text == "raw") mode = StackMode::kRaw;
      if (given.text == "build_id") mode = StackMode::kBuildId;
    } else if (given.is_constant() && i + 1 == call.size() && given.word.signed_value() > 0) {
      frames = std::min<uint64_t>(given.word.value(), deepest);
    } else {
      static_cast<void>(
          call.wrong_argument(i, "a mode or a constant number of frames",
                              fmt::format("write {0}(perf), {0}(5) or {0}(raw, 5)", call.name)));
      return std::nullopt;
    }
  }
  if (mode == StackMode::kBuildId && kind != Kind::kUserStack) mode = StackMode::kBpftrace;
  return call.e.types.stack(kind, static_cast<uint32_t>(frames), mode);
}

// A kernel thread has no user stack, and that is no loss.
void count_user_loss(Emitter& e) {
  e.when(lower::load_task_field(e, "mm"), [&] { e.count_loss(Cause::kStackLost); });
}

// Before a return instruction the frame pointer is already the caller's, so only the first frame is wrong.
void begin_at_caller(Emitter& e, Address first, StackMode mode) {
  const Word caller = lower::read_register(e, arch::kInstructionPointer);
  if (mode != StackMode::kBuildId) {
    e.store(first, caller);
    return;
  }
  // The build id is that of the function's file, which is known to be the caller's only in the executable.
  const Word here = lower::register_at_site(e, arch::kInstructionPointer);
  const Word memory = e.scalar(lower::load_task_field(e, "mm"));
  const auto bound = [&](const char* member) {
    return lower::read_word(e, e.add(memory, lower::kernel_offset(e, "struct mm_struct", member)),
                            Space::kKernel);
  };
  const Word start = bound("start_code");
  const Word size = e.subtract(bound("end_code"), start);
  const Word is_in_executable =
      e.bit_and(e.less(e.subtract(here, start), size), e.less(e.subtract(caller, start), size));
  const Address place = first + offsetof(bpf_stack_build_id, offset);
  e.when(
      e.bit_or(is_in_executable, e.equal(here, caller)),
      [&] { e.store(place, e.add(e.load(place), e.subtract(caller, here))); },
      [&] {
        e.store(first + offsetof(bpf_stack_build_id, status), BPF_STACK_BUILD_ID_IP + 0, 4);
        e.store(place, caller);
      });
}

void begin_at_site(Emitter& e, Address first, StackMode mode) {
  lower::allow_for_frame_walk(e);
  const Address place = mode == StackMode::kBuildId ? first + offsetof(bpf_stack_build_id, offset) : first;
  e.store(place, e.subtract(e.load(place), lower::distance_moved(e)));
}

// Whether every site is in Go code that has not made its frame, as at a function's entry.
bool runs_before_go_frame(Emitter& e) {
  if (!e.context->is_go || !e.has_hook(artifact::Hook::kUprobe) || lower::runs_before_return(e)) return false;
  std::map<std::string_view, std::optional<host::GoTable>> tables;
  return std::ranges::all_of(e.program().sites, [&](uint32_t index) {
    const artifact::Site& site = e.unit.artifact.sites[index];
    const auto [table, is_new] = tables.try_emplace(site.target);
    const host::Binary* const binary = is_new ? e.unit.host.binary(site.target).value_or(nullptr) : nullptr;
    if (binary != nullptr && binary->file) table->second = host::GoTable::of(*binary->file);
    return !site.is_32_bit && table->second && table->second->is_frameless_at(site.address);
  });
}

// The kernel's walk misses the caller there, unless it knows the first instruction, which depends on its
// version and Go's. So all frames but the first are written again.
void walk_from_return_address(Emitter& e, Address first, uint32_t frames) {
  if (frames < 2) return;
  const Address link = e.slot("link", 16);  // the caller's frame pointer, and the return address
  const Address return_address = link + 8;
  e.store(link, lower::read_register(e, arch::dwarf_register_offset(arch::kDwarfFramePointer).value_or(0)));
  e.helper(BPF_FUNC_probe_read_user,
           {e.pointer_to(return_address), 8, lower::read_register(e, arch::kStackPointer)});
  e.repeat(frames - 1, [&](Word index, uint32_t done) {
    const Word caller = e.load(return_address);
    e.store(e.indexed(first + 8, e.multiply(e.at_most(index, frames - 2), 8)), caller);
    e.when(e.equal(caller, 0), [&] { e.jump(done); });
    e.helper(BPF_FUNC_probe_read_user, {e.pointer_to(link), 16, e.load(link)});  // zeros if it fails
  });
}

template <Kind kKind>
Value lower_stack(Call& call) {
  Emitter& e = call.e;
  const std::optional<Type> type = stack_type(call, kKind);
  if (!type) return e.unknown();
  const bool is_user = kKind == Kind::kUserStack;
  const uint32_t header = is_user ? sizeof(abi::Image) : 0;
  uint64_t flags = is_user ? BPF_F_USER_STACK + 0 : 0;
  if ((*type)->stack_mode == StackMode::kBuildId) flags |= BPF_F_USER_BUILD_ID;
  // At the entry of span:offcpu the innermost frames are those of tracing, so they are skipped.
  if (!is_user && e.has_hook(artifact::Hook::kBtfTracepoint) && e.program().is_internal)
    flags |= kTracingFrames;
  const Address stack = lower::make_slot(e, std::string(call.name), *type);
  if (is_user) lower::store_image(e, stack);
  const Word status = e.helper(BPF_FUNC_get_stack, {e.context_where_attached(), e.pointer_to(stack + header),
                                                    (*type)->size - header, flags});
  if (is_user && lower::runs_before_return(e))
    e.when(e.less(0, status, true), [&] { begin_at_caller(e, stack + header, (*type)->stack_mode); });
  if (is_user && lower::may_run_moved(e))
    e.when(e.less(0, status, true), [&] { begin_at_site(e, stack + header, (*type)->stack_mode); });
  if (is_user && (*type)->stack_mode != StackMode::kBuildId && runs_before_go_frame(e)) {
    e.when(e.less(0, status, true),
           [&] { walk_from_return_address(e, stack + header, ((*type)->size - header) / 8); });
  }
  // Before Linux 6.11 a syscall tracepoint has the user's registers, from which no kernel stack unwinds.
  if (!is_user && e.has_hook(artifact::Hook::kTracepoint) &&
      e.first_site().target == artifact::kSyscallSubsystem) {
    e.when(e.equal(status, 0), [&] {
      const Word task = e.pure_helper(BPF_FUNC_get_current_task_btf);
      const Word copied =
          e.helper(BPF_FUNC_get_task_stack, {task, e.pointer_to(stack), (*type)->size, kTracingFrames + 1});
      e.when(e.less(copied, 1, true), [&] { e.count_loss(Cause::kStackLost); });
    });
  }
  e.when(e.is_negative(status), [&] { is_user ? count_user_loss(e) : e.count_loss(Cause::kStackLost); });
  return lower::memory_value(*type, stack);
}

// Page by page, since the first page that cannot be read is where the stack ends.
Word copy_user_stack(Emitter& e, Address to, Word top) {
  const Word first = e.subtract(kPage, e.bit_and(e.opaque(top), kPage - 1));
  const Address copied = e.word_slot("copied", 0);
  const uint32_t done = e.new_block("copied");
  for (uint32_t page = 0; page < abi::kStackSampleBytes / kPage; ++page) {
    const Word offset = page == 0 ? Word(0) : e.add(first, (page - 1) * kPage);
    const Word size = page == 0 ? first : Word(kPage);
    const Word failed =
        e.helper(BPF_FUNC_probe_read_user, {e.pointer_to(e.indexed(to, offset)), size, e.add(top, offset)});
    e.when(failed, [&] { e.jump(done); });
    e.store(copied, e.add(offset, size));
  }
  e.jump(done);
  e.move_to(done);
  return e.at_most(e.load(copied), abi::kStackSampleBytes);
}

// A uretprobe replaces its function's return address with that of a trampoline, where unwinding would
// end. The kernel lists the true ones, innermost first, and they are put back into the copy.
void restore_return_addresses(Emitter& e, Address copy, Word top) {
  constexpr uint32_t kMostPendingReturns = 32;
  constexpr uint32_t kLastWord = abi::kStackSampleBytes - 8;
  if (!e.unit.host.kernel_field("struct task_struct", "utask")) return;
  const Address word = e.slot("peek", 8);
  const auto field = [&](Word base, const char* type, const char* member) {
    const Word address = e.add(base, lower::kernel_offset(e, type, member));
    e.helper(BPF_FUNC_probe_read_kernel, {e.pointer_to(word), 8, address});
    return e.load(word);
  };
  const Word probed = field(lower::current_task(e), "struct task_struct", "utask");
  e.when(probed, [&] {
    const Address next = e.word_slot("pending", field(probed, "struct uprobe_task", "return_instances"));
    e.repeat(kMostPendingReturns, [&](Word, uint32_t done) {
      const Word pending = e.load(next);
      e.when(e.equal(pending, 0), [&] { e.jump(done); });
      const Word address = field(pending, "struct return_instance", "orig_ret_vaddr");
      const Word offset = e.subtract(field(pending, "struct return_instance", "stack"), top);
      e.when(e.less(offset, kLastWord),
             [&] { e.store(e.indexed(copy, e.at_most(offset, kLastWord)), address); });
      e.store(next, field(pending, "struct return_instance", "next"));
    });
  });
}

Value lower_dw_ustack(Call& call) {
  Emitter& e = call.e;
  e.unit.reporter.unstable(e.config().unstable_dw_ustack, "unstable_dw_ustack", "dw_ustack", e.range);
  const std::optional<Type> type = stack_type(call, Kind::kUnwoundStack);
  if (!type) return e.unknown();
  const Address result = e.word_slot("dw_ustack", 0);
  e.when(lower::load_task_field(e, "mm"), [&] {
    constexpr uint32_t kFixed = sizeof(abi::RecordHeader) + sizeof(abi::StackSample);
    const mir::Builder::Scope scope(e);
    const Address record = e.slot("sample", kFixed + abi::kStackSampleBytes);
    const Address sample = record + sizeof(abi::RecordHeader);
    const Address registers = sample + offsetof(abi::StackSample, registers);
    e.keep_in_frame(record);
    const Word saved = e.helper(BPF_FUNC_task_pt_regs, {e.pure_helper(BPF_FUNC_get_current_task_btf)});
    e.helper(BPF_FUNC_probe_read_kernel,
             {e.pointer_to(registers), sizeof(abi::StackSample::registers), saved});
    lower::allow_for_unwinding(e);
    if (lower::runs_before_return(e) || lower::may_run_moved(e)) {
      for (const uint32_t offset : {arch::kInstructionPointer, arch::kStackPointer})
        e.store(registers + offset, lower::read_register(e, offset));
    }
    const Word top = e.load(registers + arch::kStackPointer);
    const Word size = copy_user_stack(e, record + kFixed, top);
    restore_return_addresses(e, record + kFixed, top);
    const Word id = e.add(e.fetch_add(e.unit.state(offsetof(abi::State, last_sample_id)), 1), 1);
    e.store(sample + offsetof(abi::StackSample, id), id);
    e.store(sample + offsetof(abi::StackSample, size), size);
    lower::store_image(e, sample + offsetof(abi::StackSample, image));
    const Word lost =
        lower::send_record(e, {.kind = artifact::Action::Kind::kStackSample}, record, e.add(size, kFixed));
    e.store(result, e.select(lost, 0, id));
  });
  return lower::memory_value(*type, result);
}

Value lower_ksym(Call& call) {
  return lower::memory_value(call.e.types.opaque(Kind::kKernelSymbol),
                             call.e.word_slot("ksym", call[0].word));
}

Value lower_usym(Call& call) {
  const Type type = call.e.types.opaque(Kind::kUserSymbol);
  const Address symbol = lower::make_slot(call.e, "usym", type);
  lower::store_image(call.e, symbol);
  call.e.store(symbol + sizeof(abi::Image), call[0].word);
  return lower::memory_value(type, symbol);
}

}  // namespace

Family stack_family() {
  constexpr uint8_t kFact = kPure | kOfTask | kIsStack;
  const std::vector<Parameter> options = {param::optional("mode", Accepts::kValue),
                                          param::optional("frames", Accepts::kValue)};
  const std::vector<std::string_view> modes = {"bpftrace", "perf", "raw", "build_id"};
  const Parameter address = param::required("address", Accepts::kAddress);
  return {
      "Stacks and symbols",
      {
          {.name = "kstack",
           .parameters = options,
           .result = "stack",
           .flags = kFact,
           .keywords = modes,
           .help = "The kernel stack, up to 127 frames. The mode is `bpftrace`, `perf` or `raw`.",
           .lower = lower_stack<Kind::kKernelStack>},
          {.name = "ustack",
           .parameters = options,
           .result = "stack",
           .flags = kFact,
           .keywords = modes,
           .help = "The user stack, by frame pointers. It also has the mode `build_id`.",
           .lower = lower_stack<Kind::kUserStack>},
          {.name = "dw_ustack",
           .parameters = options,
           .result = "stack",
           .flags = kFact,
           .keywords = modes,
           .help =
               "The user stack, unwound from `.eh_frame`: it needs no frame pointers, and costs a copy of up "
               "to 28 KB of the stack.",
           .lower = lower_dw_ustack},
          {.name = "ksym",
           .parameters = {address},
           .result = "printable",
           .flags = kPure,
           .help = "The kernel symbol at an address.",
           .lower = lower_ksym},
          {.name = "usym",
           .parameters = {address},
           .result = "printable",
           .flags = kPure,
           .help = "The symbol at an address of the current process.",
           .lower = lower_usym},
      }};
}

}  // namespace sonde::builtins
