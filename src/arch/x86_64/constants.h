#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

namespace sonde::arch {

inline constexpr std::string_view kName = "x86_64";  // as uname and bundles have it

// The e_machine of the ELF files that run here.
inline constexpr uint16_t kElfMachine = 62;
inline constexpr uint16_t kElfMachineOf32Bits = 3;
inline constexpr uint32_t kIndirectRelocation = 37;    // R_X86_64_IRELATIVE
inline constexpr uint32_t kLibraryCacheFlags = 0x303;  // of the 64-bit libraries in /etc/ld.so.cache

// Struct pt_regs, and offsets in it.
inline constexpr uint32_t kRegisterWords = 21;
inline constexpr uint32_t kInstructionPointer = 128;
inline constexpr uint32_t kStackPointer = 152;
inline constexpr uint32_t kResult = 80;
inline constexpr uint32_t kSecondResult = 96;
inline constexpr uint32_t kSyscallNumber = 120;
inline constexpr std::array<uint32_t, 6> kCallArguments{112, 104, 96, 88, 72, 64};     // di si dx cx r8 r9
inline constexpr std::array<uint32_t, 6> kSyscallArguments{112, 104, 96, 56, 72, 64};  // di si dx r10 r8 r9

// The CPU was in user mode if the register at kMode, under the mask, is kUserMode.
inline constexpr uint32_t kMode = 136;
inline constexpr uint64_t kModeMask = 3;
inline constexpr uint64_t kUserMode = 3;
// Likewise, it ran a 32-bit program.
inline constexpr uint64_t kModeMaskOf32Bits = 0xffff;
inline constexpr uint64_t kModeOf32Bits = 0x23;

// The bits of the flags that conditional jumps test: carry, parity, zero, sign and overflow.
inline constexpr uint32_t kFlags = 144;
inline constexpr std::array<uint32_t, 5> kConditionBits{0, 2, 6, 7, 11};

// Go keeps the running goroutine in r14, and just below the thread pointer, which is this member of
// task_struct.
inline constexpr uint32_t kGoroutine = 8;
inline constexpr const char* kThreadPointerField = "thread.fsbase";
inline constexpr std::optional<int64_t> kGoroutineFromThreadPointer = -8;
// What pthread_self() gives is less than this far below the thread pointer.
inline constexpr uint64_t kThreadHeaderSize = 1;
// Its ABIInternal passes arguments and results in ax, bx, cx, di, si and r8 to r11, and in 15 vector
// registers.
inline constexpr std::array<uint32_t, 9> kGoArguments{80, 40, 88, 112, 104, 72, 64, 56, 48};
inline constexpr uint32_t kGoVectorRegisters = 15;
inline constexpr uint32_t kGoSavedLink = 0;  // bytes between the caller's stack pointer and the arguments

// The registers that unwinding follows, by their numbers in DWARF.
inline constexpr uint32_t kDwarfRegisters = 17;
inline constexpr uint32_t kDwarfFramePointer = 6;
inline constexpr uint32_t kDwarfStackPointer = 7;
inline constexpr uint32_t kDwarfReturnAddress = 16;
inline constexpr uint32_t kDwarfProgramCounter = 16;
inline constexpr uint32_t kDwarfFramePointerOf32Bits = 5;
inline constexpr uint32_t kDwarfStackPointerOf32Bits = 4;

// Where the kernel has put the interrupted registers, from the stack pointer with which a signal handler
// returns.
inline constexpr uint32_t kSignalFramePointer = 120;
inline constexpr uint32_t kSignalStackPointer = 160;
inline constexpr uint32_t kSignalInstructionPointer = 168;
inline constexpr uint32_t kSignalLinkRegister = 0;
// The vDSO's code to which a handler returns, if no call frame information describes it.
inline constexpr std::string_view kSignalReturnCode;
inline constexpr uint32_t kRedZone = 128;  // bytes below the stack pointer that a function may use

// The DWARF expression by which linkers give the frame address in a procedure linkage table. It says that a
// stub has pushed a word from some offset on, and that offset is the literal at kStubThresholdAt.
inline constexpr std::string_view kStubExpression{"\x77\x08\x80\x00\x3f\x1a\x3b\x2a\x33\x24\x22", 11};
inline constexpr uint32_t kStubThresholdAt = 6;
inline constexpr uint32_t kStubSize = 16;

// How far a call moves the stack pointer, and its return moves it back.
inline constexpr uint32_t kCallPushes = 8;
// Or else the register in which a call leaves the return address.
inline constexpr std::optional<uint32_t> kLinkRegister;
inline constexpr uint32_t kLongestInstruction = 15;

inline constexpr uint32_t kSmallestPage = 4096;
inline constexpr uint32_t kUserAddressBits = 47;

// A task is in a 32-bit system call while this 32-bit member of task_struct has this bit.
inline constexpr const char* kCompatSyscallField = "thread_info.status";
inline constexpr uint64_t kCompatSyscallBit = 2;
inline constexpr std::string_view kSyscallFunctionPrefix = "__x64_";
inline constexpr std::string_view kFadviseEvent = "fadvise64";

inline constexpr bool kCanWatchReadsAlone = false;
inline constexpr bool kKeepsOrderOfStores = true;  // as other CPUs see them

// For Clang: the kernel's folder under arch/, and what BPF's C must define and find to use the C library.
inline constexpr std::string_view kKernelFolder = "x86";
inline constexpr std::array<const char*, 4> kBpfCompilerFlags{"-D__TARGET_ARCH_x86", "-D__x86_64__",
                                                              "-idirafter", "/usr/include/x86_64-linux-gnu"};

}  // namespace sonde::arch
