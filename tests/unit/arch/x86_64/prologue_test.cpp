#include "arch/prologue.h"

#include <gtest/gtest.h>

#include <string>

namespace sonde::arch {
namespace {

using std::string_view_literals::operator""sv;

// The registers whose first values are lost, or "refused".
std::string lost_after(std::string_view code) {
  Prologue prologue;
  while (!code.empty()) {
    const std::optional<Prologue::Step> step = prologue.step(code, 0);
    if (!step) return "refused";
    code.remove_prefix(step->size);
  }
  std::string lost;
  for (uint8_t word = 0; word < kRegisterWords; ++word) {
    if (!prologue.first_value(word)) lost += (lost.empty() ? "" : " ") + std::string(register_names()[word]);
  }
  return lost;
}

TEST(Prologue, KnowsWhichRegistersAnInstructionOverwrites) {
  for (const auto& [code, lost] : std::initializer_list<std::pair<std::string_view, std::string_view>>{
           {"\xf3\x0f\x1e\xfa"sv, ""},                       // endbr64
           {"\x0f\x1f\x44\x00\x00"sv, ""},                   // nopl 0(%rax,%rax)
           {"\x48\x89\xf8\x48\x89\xf7"sv, "ax"},             // mov %rdi, %rax; mov %rsi, %rdi
           {"\x89\xf8\x89\xf7"sv, "ax di"},                  // the same in 32 bits
           {"\x89\xff"sv, "di"},                             // mov %edi, %edi
           {"\xb6\x01"sv, "dx"},                             // mov $1, %dh
           {"\x40\xb6\x01"sv, "si"},                         // mov $1, %sil
           {"\x41\xb9\x01\x00\x00\x00"sv, "r9"},             // mov $1, %r9d
           {"\x48\x83\xef\x10"sv, "flags"},                  // sub $16, %rdi
           {"\x83\xef\x10"sv, "di flags"},                   // sub $16, %edi
           {"\x48\x83\xe7\xf0"sv, "di flags"},               // and $-16, %rdi
           {"\x48\x8d\x3c\x37"sv, "di"},                     // lea (%rdi,%rsi), %rdi
           {"\x48\x39\xf7"sv, "flags"},                      // cmp %rsi, %rdi
           {"\x48\x29\xf7"sv, "di flags"},                   // sub %rsi, %rdi
           {"\x48\x2b\xf7"sv, "si flags"},                   // sub %rdi, %rsi
           {"\x25\xff\x00\x00\x00"sv, "ax flags"},           // and $255, %eax
           {"\x0f\x94\xc5"sv, "cx"},                         // sete %ch
           {"\x48\x0f\x44\xd6"sv, "dx"},                     // cmove %rsi, %rdx
           {"\x48\x99"sv, "dx"},                             // cqo
           {"\x64\x48\x8b\x04\x25\x28\x00\x00\x00"sv, "ax"}  // mov %fs:40, %rax
       })
    EXPECT_EQ(lost_after(code), lost) << testing::PrintToString(code);
}

TEST(Prologue, RefusesWhatMayFaultWriteOrBranch) {
  for (const std::string_view code : {
           "\x48\x8b\x07"sv,                      // mov (%rdi), %rax
           "\x48\x8b\x44\x24\x08"sv,              // mov 8(%rsp), %rax
           "\x8b\x04\x25\x00\x00\x00\x00"sv,      // mov 0, %eax
           "\x64\x8b\x04\x25\x00\x00\x01\x00"sv,  // mov %fs:65536, %eax
           "\x89\x05\x00\x01\x00\x00"sv,          // mov %eax, 256(%rip)
           "\xff\x05\x00\x01\x00\x00"sv,          // incl 256(%rip)
           "\x48\xf7\xf6"sv,                      // div %rsi
           "\x49\x90"sv,                          // xchg %rax, %r8
           "\x48\x83\xc4\x08"sv,                  // add $8, %rsp
           "\x48\x83\xe4\xf0"sv,                  // and $-16, %rsp
           "\xc7\xf8\x00\x00\x00\x00"sv,          // xbegin
           "\xff\xe0"sv,                          // jmp *%rax
           "\x0f\x05"sv,                          // syscall
           "\xc3"sv,                              // ret
       })
    EXPECT_EQ(lost_after(code), "refused") << testing::PrintToString(code);
}

TEST(ProbeCost, IsLowOnlyWhereEveryKernelEmulates) {
  for (const std::string_view code :
       {"\x55"sv, "\x41\x57"sv, "\x90"sv, "\x74\x01"sv, "\x0f\x84\0\0\0\0"sv, "\xeb\x01"sv})
    EXPECT_EQ(probe_cost(code, 0), ProbeCost::kEmulated) << testing::PrintToString(code);
  for (const std::string_view code : {"\x48\x55"sv, "\x6a\x01"sv, "\x41\x90"sv, "\x3e\x74\x01"sv,
                                      "\xe3\x01"sv, "\xff\xd0"sv, "\x0f\x1f\x44\0\0"sv})
    EXPECT_EQ(probe_cost(code, 0), ProbeCost::kStepped) << testing::PrintToString(code);
  constexpr std::string_view kLongNop = "\x66\x2e\x0f\x1f\x84\0\0\0\0\0"sv;
  EXPECT_EQ(probe_cost(kLongNop, kSmallestPage - 10), ProbeCost::kNoTrap);
  EXPECT_EQ(probe_cost(kLongNop, kSmallestPage - 9), ProbeCost::kStepped);
}

TEST(PossibleReferences, TakeANumberForAnAddressOnlyInCodeThatIsNotRelocated) {
  constexpr std::string_view kCode = "\xb8\x04\x10\x40\x00\xc3"sv;  // mov $0x401004, %eax; ret
  EXPECT_EQ(possible_references(kCode, 0x402000, 0x401004, {1}, false).size(), 1);
  EXPECT_EQ(possible_references(kCode, 0x402000, 0x401004, {1}, true).size(), 0);
}

}  // namespace
}  // namespace sonde::arch
