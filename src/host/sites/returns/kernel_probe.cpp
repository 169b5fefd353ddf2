#include "host/sites/returns/kernel_probe.h"

#include <algorithm>
#include <array>
#include <set>
#include <vector>

namespace sonde::sites {
namespace {

using Stack = arch::Instruction::Stack;

// clang-format off
// Functions of the C library that are no cancellation points, call nothing that may throw, and do not look at
// their caller.
constexpr auto kHarmless = std::to_array<std::string_view>({
    "malloc", "calloc", "realloc", "reallocarray", "free", "memalign", "aligned_alloc", "posix_memalign", "valloc",
    "malloc_usable_size", "mmap", "mmap64", "munmap", "mremap", "madvise", "brk", "sbrk", "fork",
    "memcpy", "memmove", "mempcpy", "memset", "memcmp", "bcmp", "memchr", "memrchr", "strlen", "strnlen", "strcmp",
    "strncmp", "strcasecmp", "strncasecmp", "strcpy", "strncpy", "stpcpy", "strcat", "strchr", "strrchr", "strstr",
    "strspn", "strcspn", "strdup", "strndup", "strtol", "strtoul", "strtoll", "strtoull", "atoi", "atol",
    "pthread_mutex_lock", "pthread_mutex_trylock", "pthread_mutex_unlock", "pthread_rwlock_rdlock",
    "pthread_rwlock_wrlock", "pthread_rwlock_unlock", "pthread_spin_lock", "pthread_spin_unlock",
    "pthread_cond_signal", "pthread_cond_broadcast", "pthread_self", "pthread_getspecific",
    "getpid", "getppid", "gettid", "getuid", "geteuid", "getenv", "clock_gettime", "gettimeofday", "time",
    "__errno_location", "__tls_get_addr", "__stack_chk_fail", "__assert_fail",
    "_ZdlPv", "_ZdlPvm", "_ZdaPv", "_ZdaPvm"});  // operator delete

// A program that uses none of the functions below, and only these libraries, never leaves a call but by
// returning.
constexpr auto kPlainLibraries = std::to_array<std::string_view>({
    "libc.", "libm.so", "libpthread.so", "libdl.so", "librt.so", "libutil.so", "ld-linux"});
constexpr auto kLeavesCalls = std::to_array<std::string_view>({
    "pthread_cancel", "pthread_exit", "thrd_exit", "longjmp", "_longjmp", "siglongjmp", "__longjmp_chk",
    "swapcontext", "setcontext", "makecontext", "clone", "backtrace", "dl_iterate_phdr", "_dl_find_object",
    "dlopen", "dlmopen", "dlsym", "dlvsym", "mcount", "_mcount", "__fentry__"});

// A signal can interrupt even a function that calls nothing. That is a danger if the handler has a stack of
// its own, or if it may throw or switch stacks.
constexpr auto kInterruptsCalls = std::to_array<std::string_view>({"sigaltstack", "pthread_setcanceltype"});
constexpr auto kSetsHandlers = std::to_array<std::string_view>({
    "sigaction", "signal", "sigset", "bsd_signal", "sysv_signal", "__sysv_signal"});
constexpr auto kLeavesHandlers = std::to_array<std::string_view>({
    "__cxa_throw", "swapcontext", "setcontext", "pthread_exit"});
// clang-format on

// The proof gives up on a function that reaches more code than this, so that it stays quick.
constexpr size_t kMostInstructions = 4096;

bool is_harmless(std::string_view name) { return std::ranges::count(kHarmless, name) != 0; }

// A function with an array of variable length also sets the stack pointer, to a value that it saved.
bool replaces_stack(const Piece& piece) {
  return std::ranges::count(piece.stack_uses, Stack::kReplaced, &arch::Instruction::stack) != 0 &&
         std::ranges::count(piece.stack_uses, Stack::kGrowsByRegister, &arch::Instruction::stack) == 0;
}

}  // namespace

KernelProbeSafety::KernelProbeSafety(Code& code, bool is_kernel_sound)
    : code_(code),
      is_ruled_out_(!is_kernel_sound || code.binary().is_go || uses(kInterruptsCalls) ||
                    (uses(kSetsHandlers) && uses(kLeavesHandlers))) {}

// A program that is linked statically holds the functions that it uses.
bool KernelProbeSafety::uses(std::span<const std::string_view> functions) const {
  const bool holds_what_it_uses = code_.linkage().soname.empty() && code_.binary().is_executable;
  return std::ranges::any_of(functions, [&](std::string_view name) {
    return code_.linkage().imports.contains(name) ||
           (holds_what_it_uses && code_.binary().find(name) != nullptr);
  });
}

bool KernelProbeSafety::is_safe(uint64_t function, std::string_view name) {
  if (is_ruled_out_) return false;
  if (is_known_function(function, name)) verdicts_[function] = true;
  const auto [verdict, is_new] = verdicts_.try_emplace(function);
  if (is_new)
    verdict->second =
        (is_plain_program() || is_self_contained(function)) && !may_touch_return_address(function);
  return verdict->second;
}

bool KernelProbeSafety::is_safe_import(std::string_view name) const {
  return !is_ruled_out_ && is_harmless(name);
}

bool KernelProbeSafety::is_known_function(uint64_t function, std::string_view name) const {
  if (!code_.linkage().soname.starts_with("libc.")) return false;
  return is_harmless(name) || std::ranges::any_of(kHarmless, [&](std::string_view other) {
           const host::Binary::Symbol* const symbol = code_.binary().find(other);
           return symbol != nullptr && symbol->address == function;
         });
}

// Whether all the code that it can run is known, and just computes. A system call may raise a signal, or be
// where a thread is cancelled.
bool KernelProbeSafety::is_self_contained(uint64_t function) {
  std::vector<uint64_t> pending{function};
  std::set<const Piece*> seen;
  size_t instructions = 0;
  while (!pending.empty()) {
    const Piece& piece = code_.piece_at(pending.back());
    pending.pop_back();
    if (!seen.insert(&piece).second) continue;
    instructions += piece.starts.size();
    if (!piece.problem.empty() || piece.enters_kernel || piece.range.has_handlers || replaces_stack(piece) ||
        instructions > kMostInstructions)
      return false;
    for (const std::vector<Transfer>* const transfers : {&piece.calls, &piece.jumps}) {
      for (const Transfer& transfer : *transfers) {
        if (is_harmless(transfer.name)) continue;
        if (transfer.addresses.empty()) return false;
        pending.insert(pending.end(), transfer.addresses.begin(), transfer.addresses.end());
      }
    }
    if (const auto cold = piece.has_computed_jump() ? code_.cold_part_of(piece.range.begin) : std::nullopt)
      pending.push_back(*cold);
  }
  return true;
}

bool KernelProbeSafety::may_touch_return_address(uint64_t function) {
  return std::ranges::any_of(code_.pieces_sharing_frame(function),
                             [&](const Piece* piece) { return code_.touches_return_address(*piece); });
}

bool KernelProbeSafety::is_plain_program() {
  const auto is_plain_library = [](std::string_view library) {
    return std::ranges::any_of(kPlainLibraries,
                               [&](std::string_view name) { return library.starts_with(name); });
  };
  if (!is_plain_) {
    const host::Linkage& linkage = code_.linkage();
    is_plain_ = code_.binary().is_executable && linkage.soname.empty() && !linkage.libraries.empty() &&
                std::ranges::all_of(linkage.libraries, is_plain_library) && !uses(kLeavesCalls) &&
                std::ranges::none_of(code_.described_ranges(), &host::CallFrames::Range::has_handlers) &&
                !switches_stacks();
  }
  return *is_plain_;
}

// Coroutine libraries do it in a few lines of assembly, and import nothing for it.
bool KernelProbeSafety::switches_stacks() {
  const host::Binary& binary = code_.binary();
  const std::string_view text = binary.bytes(binary.text_begin, binary.text_end - binary.text_begin);
  return std::ranges::any_of(arch::possible_stack_switches(text, binary.is_32_bit), [&](size_t offset) {
    const std::optional<host::CallFrames::Range> range = code_.range_at(binary.text_begin + offset);
    if (!range) return true;
    const Piece& piece = code_.piece_at(range->begin, true);
    return !piece.problem.empty() || replaces_stack(piece);
  });
}

}  // namespace sonde::sites
