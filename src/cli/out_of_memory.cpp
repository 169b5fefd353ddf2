#include "cli/out_of_memory.h"

#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <cstdlib>
#include <exception>
#include <new>
#include <string_view>
#include <tuple>

#include "cli/signals.h"

namespace sonde::cli {
namespace {

constinit std::terminate_handler usual_terminate = nullptr;

// It allocates nothing, and is safe in a signal handler.
[[noreturn]] void report_and_exit() {
  static constinit std::atomic_flag is_reported;
  while (is_reported.test_and_set()) pause();
  end_current_run();
  constexpr std::string_view kMessage =
      "ERROR: out of memory\n"
      "help: raise the limit on memory (ulimit -v or -d), or keep fewer keys in the script's maps\n";
  std::ignore = write(STDERR_FILENO, kMessage.data(), kMessage.size());
  _exit(1);
}

// Allocators that do not go through operator new throw std::bad_alloc themselves.
[[noreturn]] void on_terminate() {
  try {
    if (const std::exception_ptr thrown = std::current_exception()) std::rethrow_exception(thrown);
  } catch (const std::bad_alloc&) {
    report_and_exit();
  } catch (...) {
    usual_terminate();
  }
  usual_terminate();
  std::abort();
}

// A stack that cannot grow faults, and so does a library that does not check what malloc() gives. Such a
// crash is told from a bug by there being no memory left.
void on_crash(int number) {
  constexpr size_t kLittle = size_t{1} << 20;
  if (mmap(nullptr, kLittle, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == MAP_FAILED)
    report_and_exit();
  die_by_signal(number);
}

}  // namespace

void exit_when_out_of_memory() {
  std::set_new_handler(report_and_exit);
  usual_terminate = std::set_terminate(on_terminate);

  static constinit std::array<char, size_t{64} << 10> spare_stack{};
  const stack_t stack{.ss_sp = spare_stack.data(), .ss_size = spare_stack.size()};
  sigaltstack(&stack, nullptr);
  struct sigaction action{};
  action.sa_handler = on_crash;
  action.sa_flags = SA_ONSTACK;
  for (const int number : {SIGSEGV, SIGABRT}) sigaction(number, &action, nullptr);
}

}  // namespace sonde::cli
