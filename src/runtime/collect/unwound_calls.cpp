#include "runtime/collect/unwound_calls.h"

#include <sys/uio.h>

#include <bit>
#include <cerrno>
#include <optional>
#include <tuple>
#include <utility>

#include "artifact/abi.h"
#include "base/bytes.h"
#include "host/kernel/processes.h"
#include "output/print/losses.h"
#include "runtime/collect/map_batches.h"

namespace sonde::runtime {
namespace {

using abi::CallKey;
using abi::OpenCall;
using Cause = artifact::LossCounter::Cause;

template <typename T>
std::optional<T> read_from(pid_t thread, uint64_t address) {
  T value{};
  const iovec here{.iov_base = &value, .iov_len = sizeof(T)};
  const iovec there{.iov_base = std::bit_cast<void*>(address), .iov_len = sizeof(T)};
  return process_vm_readv(thread, &here, 1, &there, 1, 0) == sizeof(T) ? std::optional(value) : std::nullopt;
}

// Half of the address is enough to tell, and is all that a 32-bit program has.
bool is_frame_gone(const CallKey& key, const OpenCall& call) {
  // A process in another PID namespace has no number here.
  const auto has_ended = [&] { return call.pid != 0 && (errno == ESRCH || errno == EFAULT); };
  const auto pid = static_cast<pid_t>(call.pid);
  const pid_t thread = host::live_thread_of(pid).value_or(pid);
  uint64_t address = key.frame;
  if (key.goroutine != 0) {
    const std::optional<abi::GoStack> stack = read_from<abi::GoStack>(thread, key.goroutine);
    if (!stack) return has_ended();
    address = stack->high - key.frame;
  }
  const std::optional<uint32_t> found = read_from<uint32_t>(thread, address);
  if (!found) return has_ended();
  if (arch::kLinkRegister) return false;  // the return address has no fixed place on the stack
  // The kernel's return probe replaces the address by the start of a page.
  const bool is_replaced = *found != 0 && *found % arch::kSmallestPage == 0;
  return !is_replaced && *found != static_cast<uint32_t>(call.return_address);
}

Object::Map open_calls_of(const Object& object, size_t program) {
  return object.map(abi::kOpenCallsPrefix + std::to_string(program));
}

}  // namespace

void UnwoundCalls::find_suspects() {
  for (size_t i = 0; i < artifact_.programs.size(); ++i) {
    const Object::Map table =
        artifact_.programs[i].uses_waypoints ? open_calls_of(object_, i) : Object::Map{};
    if (table.fd < 0) continue;
    std::ignore = read_rows(table, [&](std::string_view bytes, std::string_view row) {
      const auto key = read_as<CallKey>(bytes);
      const auto call = read_as<OpenCall>(row);
      if (key.frame != 0 && key.level == 0 && call.epoch == object_.state().epoch && is_frame_gone(key, call))
        suspects_[i].emplace(bytes, call.start);
    });
  }
}

void UnwoundCalls::count_suspects() {
  for (const auto& [index, starts] : std::exchange(suspects_, {})) {
    const artifact::Program& program = artifact_.programs[index];
    std::map<Cause, uint64_t> counts;
    std::ignore = read_rows(open_calls_of(object_, index), [&](std::string_view key, std::string_view row) {
      const auto call = read_as<OpenCall>(row);
      if (const auto suspect = starts.find(key); suspect != starts.end() && suspect->second == call.start)
        counts[call.heading > OpenCall::kInTailCall ? Cause::kReturnUnseen : Cause::kUnwound] += call.top + 1;
    });
    for (const auto& [cause, count] : counts)
      losses_.push_back(
          {.cause = std::string(output::cause_name(cause)), .probe = program.name, .count = count});
  }
}

}  // namespace sonde::runtime
