#include <linux/bpf.h>

#include <algorithm>

#include "arch/arch.h"
#include "base/suggest.h"
#include "builtins/families.h"
#include "lower/context/arguments.h"
#include "lower/context/open_calls.h"
#include "lower/context/sites.h"
#include "lower/values/memory.h"

namespace sonde::builtins {
namespace {

using artifact::Hook;

constexpr std::string_view kRegisterProbes = "kprobes, uprobes, USDT, profile and other perf event probes";

uint32_t number_in_name(std::string_view name) {
  return static_cast<uint32_t>(std::stoul(std::string(name.substr(name.find_first_of("0123456789")))));
}

bool is_return_probe(const Emitter& e) { return e.hook().is_return && !e.hook().has_typed_context; }

Value lower_numbered(Call& call) {
  Emitter& e = call.e;
  const providers::Context& context = lower::entry_context(e);
  const uint32_t number = number_in_name(call.name);
  if (number < context.numbered.size()) return lower::read_entry_argument(e, context.numbered[number]);
  Diagnostic& error =
      e.error("no-such-argument"_tag, fmt::format("{} has no '{}'", e.program().name, call.name));
  if (!context.numbered.empty()) {
    error.help(
        fmt::format("it has arg0 to arg{}{}", context.numbered.size() - 1,
                    context.family == "usdt" ? "" : "; those on the stack are sarg0, sarg1 and so on"));
  } else if (is_return_probe(e)) {
    error.help(
        "arguments are gone when a function returns: use a span: probe, which has both them and retval");
  } else if (context.args) {
    error.help(fmt::format("its arguments have names, as in args.NAME: list them with `sonde -lv '{}'`",
                           e.program().name));
  }
  return e.unknown();
}

Value lower_stack_argument(Call& call) {
  const Hook hook = lower::entry_context(call.e).hook;
  if (hook != Hook::kKprobe && hook != Hook::kUprobe) return call.wrong_probe("kprobes and uprobes");
  const providers::Place place{.kind = providers::Place::Kind::kMemory,
                               .offset = arch::kStackPointer,
                               .displacement = arch::kCallPushes + (8 * int64_t{number_in_name(call.name)}),
                               .space = lower::entry_context(call.e).space};
  return lower::read_entry_argument(
      call.e, {.name = std::string(call.name), .type = call.e.types.integer(8, false), .place = place});
}

Value lower_args(Call& call) {
  const providers::Context& context = lower::entry_context(call.e);
  if (context.args) return {.form = Form::kArgs, .type = call.e.types.record({}, {})};
  call.e.error("no-args"_tag, fmt::format("{} has no 'args'", call.e.program().name))
      .help(context.why_no_args);
  return call.e.unknown();
}

Value lower_locals(Call& call) {
  const providers::Context& context = *call.e.context;
  if (context.locals) return {.form = Form::kArgs, .type = call.e.types.record({}, {}), .is_locals = true};
  if (context.why_no_locals.empty())
    return call.wrong_probe("uprobes and kprobes, such as uprobe:BINARY@FILE:LINE");
  call.e.error("no-args"_tag, fmt::format("{} has no 'locals'", call.e.program().name))
      .help(context.why_no_locals);
  return call.e.unknown();
}

Value lower_goid(Call& call) {
  Emitter& e = call.e;
  if (!e.context->goroutine_id)
    return call.wrong_probe("probes on the Go functions of a program with debug information");
  e.program().bound_to_build = true;
  return lower::read_argument(e, *e.context->goroutine_id);
}

Value lower_retval(Call& call) {
  Emitter& e = call.e;
  if (e.context->retval) return lower::read_result(e);
  if (e.context->is_in_copy)
    return call.wrong_probe("spans of functions that are called; an inlined copy leaves its result anywhere");
  if (e.first_site().name.contains(":sys_exit_"))
    return call.wrong_probe("return probes; here the result is args.ret");
  return call.wrong_probe("kretprobe, uretprobe, fexit and span probes of functions that return something");
}

Value lower_func(Call& call) {
  if (!call.e.context->has_function)
    return call.wrong_probe("kprobe, uprobe, fentry, their returns and their spans");
  Emitter& e = call.e;
  e.unit.inference.uses_func = true;
  if (!e.unit.inference.is_func_a_symbol || e.has_hook(Hook::kUretprobe)) return lower::site_symbol(e);
  const bool is_there = e.has_hook(Hook::kKprobe) || e.has_hook(Hook::kUprobe);
  const Word address = is_there ? lower::read_register(e, arch::kInstructionPointer)
                                : e.helper(BPF_FUNC_get_func_ip, {e.context_pointer()});
  call.arguments = {e.unsigned_value(address)};
  return find(e.is_in_uprobe() ? "usym" : "ksym")->lower(call);
}

Value lower_reg(Call& call) {
  Emitter& e = call.e;
  if (!e.context->has_registers) return call.wrong_probe(kRegisterProbes);
  const std::optional<uint32_t> offset = arch::register_offset(call[0].text);
  if (offset) return e.unsigned_value(lower::read_register(e, *offset));
  std::string names;
  for (const std::string_view name : arch::register_names()) names += fmt::format(" {}", name);
  return call.wrong_argument(0, "the name of a register", "the registers are" + names);
}

Value lower_usermode(Call& call) {
  Emitter& e = call.e;
  const Word registers = e.context->has_registers ? e.context_pointer()
                                                  : e.helper(BPF_FUNC_task_pt_regs,
                                                             {e.pure_helper(BPF_FUNC_get_current_task_btf)});
  const Word mode = e.load(Emitter::at(registers, arch::kMode), e.context->has_registers ? 8 : 2);
  return e.unsigned_value(e.equal(e.bit_and(mode, arch::kModeMask), arch::kUserMode), 1);
}

Value lower_ctx(Call& call) {
  Emitter& e = call.e;
  Type target = e.context->context_type;
  if (target == nullptr && e.context->has_registers) {
    const bool is_sample = e.hook().is(artifact::Mechanism::kSampling);
    // A sample's context is rewritten by the verifier: its first word points to the registers.
    target = e.unit.catalog.find_kernel_type("struct pt_regs");
    if (is_sample && target != nullptr) {
      const Word registers = lower::read_word(e, e.scalar(e.context_pointer()), Space::kKernel);
      return lower::scalar_value(e.types.pointer(target, Space::kKernel), registers);
    }
  }
  if (target == nullptr) target = e.types.void_type();
  Value context = lower::scalar_value(e.types.pointer(target, Space::kKernel), e.scalar(e.context_pointer()));
  if (e.has_hook(Hook::kIterator)) context.provenance = std::make_shared<lower::Provenance>();
  return context;
}

}  // namespace

Family probe_family() {
  return {
      "The probe",
      {
          {.name = "args",
           .result = "record",
           .flags = kPure,
           .need = Need::kArguments,
           .help =
               "The named arguments of a tracepoint, raw tracepoint, fentry, kprobe, or uprobe with debug "
               "information.",
           .lower = lower_args},
          {.name = "locals",
           .result = "record",
           .flags = kPure | kExtension,
           .need = Need::kLocals,
           .help = "The variables in scope at a line or an offset, from debug information.",
           .lower = lower_locals},
          {.name = "goid",
           .result = "uint64",
           .flags = kPure | kExtension,
           .need = Need::kGoroutine,
           .help = "The id of the running goroutine, in a probe on a Go function.",
           .lower = lower_goid},
          {.name = "argN",
           .result = "uint64; int64 in USDT",
           .flags = kPure,
           .need = Need::kNumberedArguments,
           .help = "Argument N, from 0, of a kprobe, uprobe, USDT probe or raw tracepoint.",
           .lower = lower_numbered},
          {.name = "sargN",
           .result = "uint64",
           .flags = kPure,
           .need = Need::kRegisters,
           .help = "Argument N of those on the stack, at the entry of a function.",
           .lower = lower_stack_argument},
          {.name = "retval",
           .result = "uint64, or its own type",
           .flags = kPure,
           .need = Need::kResult,
           .help = "What the function returned, in a return probe or a span.",
           .lower = lower_retval},
          {.name = "func",
           .result = "string",
           .flags = kPure,
           .help = "The name of the probed function.",
           .lower = lower_func},
          {.name = "probe",
           .result = "string",
           .flags = kPure,
           .help = "The probe's name, with wildcards filled in.",
           .lower = [](Call& call) { return lower::site_name(call.e); }},
          {.name = "probetype",
           .result = "string",
           .flags = kPure,
           .help = "The probe's family; `special` for begin and end.",
           .lower = [](Call& call) { return call.e.literal(call.e.context->family); }},
          {.name = "reg",
           .parameters = {param::required("name", Accepts::kConstantString)},
           .result = "uint64",
           .flags = kPure,
           .need = Need::kRegisters,
           .help = "A register, such as \"ip\" or \"ax\".",
           .lower = lower_reg},
          {.name = "usermode",
           .result = "uint8",
           .flags = kPure,
           .help = "1 if the probe interrupted user code; in a probe without registers, if the task came "
                   "from user space.",
           .lower = lower_usermode},
          {.name = "ctx",
           .result = "pointer",
           .flags = kPure,
           .need = Need::kRegisters,
           .help = "The kernel's context: an iterator's fields, or the registers.",
           .lower = lower_ctx},
      }};
}

}  // namespace sonde::builtins
