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
#include "lower/stacks/subject.h"
#include "lower/stacks/unwind.h"
#include "lower/stacks/walk.h"
#include "lower/values/fields.h"
#include "lower/values/memory.h"
#include "lower/values/storage.h"

namespace sonde::builtins {
namespace {

using artifact::StackMode;

constexpr uint32_t kDeepestStack = 127;  // the kernel's default for perf_event_max_stack
constexpr uint32_t kDeepestUnwoundStack = 1024;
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
  // The kernel gives build ids only for the current task.
  if (mode == StackMode::kBuildId && (kind != Kind::kUserStack || lower::visits_tasks(call.e)))
    mode = StackMode::kBpftrace;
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

// Whether every site is in code that has not made its frame, as at a function's entry. The kernel's walk
// misses the caller there, unless it knows the first instruction, which depends on its version and on the
// compiler.
bool runs_before_frame(Emitter& e) {
  if (!e.has_hook(artifact::Hook::kUprobe) || lower::runs_before_return(e)) return false;
  std::map<std::string_view, std::optional<host::GoTable>> tables;
  return std::ranges::all_of(e.program().sites, [&](uint32_t index) {
    const artifact::Site& site = e.unit.artifact.sites[index];
    if (!e.context->is_go) {
      return e.context->family != "usdt" && !e.context->is_in_copy && !site.symbol.empty() &&
             site.symbol_offset == 0 && !site.symbol.contains(".cold");
    }
    const auto [table, is_new] = tables.try_emplace(site.target);
    const host::Binary* const binary = is_new ? e.unit.host.binary(site.target).value_or(nullptr) : nullptr;
    if (binary != nullptr && binary->file) table->second = host::GoTable::of(*binary->file);
    return table->second && table->second->is_frameless_at(site.address);
  });
}

void walk_user_stack(Emitter& e, Address stack, Type type, bool starts_without_frame) {
  if (lower::may_run_moved(e))
    lower::untouched_register(e, arch::dwarf_register_offset(arch::kDwarfFramePointer).value_or(0));
  e.keep_in_frame(stack);
  lower::zero_bytes(e, stack + sizeof(abi::Image), type->size - sizeof(abi::Image));
  lower::walk_frame_pointers(e, stack + sizeof(abi::Image), type->count, starts_without_frame);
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
  if (is_user) lower::store_image_at_hand(e, stack);
  const bool has_addresses = (*type)->stack_mode != StackMode::kBuildId;
  if (is_user && has_addresses && (lower::visits_tasks(e) || ((*type)->count > 1 && runs_before_frame(e)))) {
    walk_user_stack(e, stack, *type, !lower::visits_tasks(e));
    return lower::memory_value(*type, stack);
  }
  if (lower::visits_tasks(e)) {
    e.when(e.is_negative(e.helper(BPF_FUNC_get_task_stack,
                                  {lower::task_at_hand(e), e.pointer_to(stack), (*type)->size, 0})),
           [&] { e.count_loss(Cause::kStackLost); });
    return lower::memory_value(*type, stack);
  }
  const Word status = e.helper(BPF_FUNC_get_stack, {e.context_where_attached(), e.pointer_to(stack + header),
                                                    (*type)->size - header, flags});
  if (is_user && lower::runs_before_return(e))
    e.when(e.less(0, status, true), [&] { begin_at_caller(e, stack + header, (*type)->stack_mode); });
  if (is_user && lower::may_run_moved(e))
    e.when(e.less(0, status, true), [&] { begin_at_site(e, stack + header, (*type)->stack_mode); });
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

template <bool kIsPythonOnly>
Value lower_unwound_stack(Call& call) {
  Emitter& e = call.e;
  if (!kIsPythonOnly)
    e.unit.reporter.unstable(e.config().unstable_dw_ustack, "unstable_dw_ustack", "dw_ustack", e.range);
  const std::optional<Type> type = stack_type(call, Kind::kUnwoundStack);
  if (!type) return e.unknown();
  const bool has_limit = call.size() != 0 && call[call.size() - 1].is_constant();
  const bool marks_limit = !has_limit || call[call.size() - 1].word.value() >= kDeepestUnwoundStack;
  return lower::unwind_user_stack(
      e, {.type = *type, .marks_limit = marks_limit, .is_python_only = kIsPythonOnly});
}

Value lower_ksym(Call& call) {
  return lower::memory_value(call.e.types.opaque(Kind::kKernelSymbol),
                             call.e.word_slot("ksym", call[0].word));
}

Value lower_usym(Call& call) {
  const Type type = call.e.types.opaque(Kind::kUserSymbol);
  const Address symbol = lower::make_slot(call.e, "usym", type);
  lower::store_image_at_hand(call.e, symbol);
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
  return {"Stacks and symbols",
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
               .help = "The user stack, unwound by `.eh_frame`, up to 254 frames: it needs no frame "
                       "pointers, and has Python's frames in place of the interpreter's own.",
               .lower = lower_unwound_stack<false>},
              {.name = "pystack",
               .parameters = {options[1]},
               .result = "stack",
               .flags = kFact | kExtension,
               .help = "Python's frames alone, each as `function@file:line`.",
               .lower = lower_unwound_stack<true>},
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
