#include <linux/bpf.h>

#include <csignal>
#include <cstddef>

#include "artifact/abi.h"
#include "builtins/constants.h"
#include "builtins/families.h"
#include "lower/values/events.h"

namespace sonde::builtins {
namespace {

using artifact::Action;
using artifact::Hook;

// The runtime learns of an exit from the shared state, so a full ring cannot lose it.
void end_tracing(Emitter& e, Word code) {
  e.store(e.unit.state(offsetof(abi::State, exit_code)), code);
  e.store(e.unit.state(offsetof(abi::State, exiting)), 1);
  e.store(e.unit.state(offsetof(abi::State, running)), 0);
  lower::send(e, {.kind = Action::Kind::kExit}, {});
  e.leave_probe();
}

Value lower_exit(Call& call) {
  end_tracing(call.e, call.word_or(0, 0));
  return call.e.nothing();
}

Value lower_assert(Call& call) {
  Emitter& e = call.e;
  e.when(e.equal(call[0].word, 0), [&] {
    lower::send(e, {.kind = Action::Kind::kErrorf, .format = "assert failed: %s"}, {call[1]});
    end_tracing(e, 1);
  });
  return e.nothing();
}

template <uint32_t kHelper>
Value lower_signal(Call& call) {
  Emitter& e = call.e;
  if (!e.hook().runs_in_traced_task) {
    return call.wrong_probe("probes that run in the traced task, such as kprobes, uprobes and tracepoints");
  }
  Word number = call[0].word;
  if (call[0].is(Form::kText)) {
    number = signal_number(call[0].text).value_or(0);
  } else if (!call[0].type->is_integer()) {
    number = 0;
  }
  if (number.is_constant() && number.value() - 1 >= NSIG - 1) {
    return call.wrong_argument(0, "a signal, such as \"SIGSTOP\" or 19");
  }
  e.when(e.helper(kHelper, {number}), [&] { e.count_loss(Cause::kWarning, "the signal could not be sent"); });
  return e.nothing();
}

Value lower_override(Call& call) {
  if (!call.e.has_hook(Hook::kKprobe))
    return call.wrong_probe("kprobes on functions that allow error injection");
  call.e.helper(BPF_FUNC_override_return, {call.e.context_pointer(), call[0].word});
  return call.e.nothing();
}

Value lower_unwatch(Call& call) {
  lower::send(call.e, {.kind = Action::Kind::kUnwatch}, {call.e.unsigned_value(call[0].word)});
  return call.e.nothing();
}

}  // namespace

Family control_family() {
  const Parameter signal = param::required("signal", Accepts::kValue);
  return {
      "Control",
      {
          {.name = "exit",
           .parameters = {param::optional("status", Accepts::kInteger)},
           .flags = kActsAtOnce,
           .help = "Leaves the probe and stops all others at once; then `end` runs and the maps are printed.",
           .lower = lower_exit},
          {.name = "assert",
           .parameters = {param::required("condition", Accepts::kAddress),
                          param::required("message", Accepts::kString)},
           .help = "Unless the condition holds, prints the message and exits with status 1.",
           .lower = lower_assert},
          {.name = "signal",
           .parameters = {signal},
           .flags = kUnsafe | kActsAtOnce,
           .help = "Sends a signal, by name or number, to the current process.",
           .lower = lower_signal<BPF_FUNC_send_signal>},
          {.name = "signal_thread",
           .parameters = {signal},
           .flags = kUnsafe | kActsAtOnce,
           .help = "The same, to the current thread.",
           .lower = lower_signal<BPF_FUNC_send_signal_thread>},
          {.name = "override",
           .parameters = {param::required("result", Accepts::kInteger)},
           .flags = kUnsafe,
           .help = "Makes a kprobed function return this instead of running. It needs "
                   "`CONFIG_BPF_KPROBE_OVERRIDE` and a function that allows error injection.",
           .lower = lower_override},
          {.name = "unwatch",
           .parameters = {param::required("address", Accepts::kAddress)},
           .help = "Removes the watchpoint on an address.",
           .lower = lower_unwatch},
      }};
}

}  // namespace sonde::builtins
