#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <array>
#include <functional>
#include <memory>

#include "artifact/abi.h"
#include "codegen/codegen.h"
#include "support/mir_sketch.h"

namespace sonde::codegen {
namespace {

using artifact::Hook;
using mir::Address;
using mir::Op;
using mir::Reg;
using mir::Sketch;
using ObjectHandle = std::unique_ptr<bpf_object, decltype(&bpf_object__close)>;

// The only global: the count of missing frames, then a word that always holds 1.
constexpr Address kMissedFrames{.base = Address::Base::kGlobal};
constexpr Address kOne{.base = Address::Base::kGlobal, .offset = 8};

mir::Module module_of(std::vector<mir::Routine> routines) {
  return {.routines = std::move(routines),
          .globals = {
              {.name = "state", .section = ".data.state", .size = 128, .bytes = std::string(8, 0) + '\1'}}};
}

Output compile(const mir::Module& module) {
  Result<Output> output = emit(module, {.keep_optimized_ir = true, .debug_metadata_in_ir = false});
  EXPECT_TRUE(output) << output.error().message;
  return output.value_or(Output{});
}

ObjectHandle open_object(const Output& output) {
  return {bpf_object__open_mem(output.elf.data(), output.elf.size(), nullptr), bpf_object__close};
}

TEST(Emit, GivesEachHookItsProgramType) {
  const std::vector<std::pair<Hook, bpf_prog_type>> types{
      {Hook::kBegin, BPF_PROG_TYPE_RAW_TRACEPOINT},  {Hook::kSyscallExit, BPF_PROG_TYPE_RAW_TRACEPOINT},
      {Hook::kProfile, BPF_PROG_TYPE_PERF_EVENT},    {Hook::kTracepoint, BPF_PROG_TYPE_TRACEPOINT},
      {Hook::kBtfTracepoint, BPF_PROG_TYPE_TRACING}, {Hook::kKretprobe, BPF_PROG_TYPE_KPROBE},
      {Hook::kUprobe, BPF_PROG_TYPE_KPROBE},         {Hook::kFexit, BPF_PROG_TYPE_TRACING},
      {Hook::kIterator, BPF_PROG_TYPE_TRACING}};
  for (const auto& [hook, type] : types) {
    Sketch s;
    s.routine.hook = hook;
    s.finish(s.number(0));
    const Output output = compile(module_of({s.routine}));
    const ObjectHandle object = open_object(output);
    ASSERT_TRUE(object);
    EXPECT_EQ(bpf_program__type(bpf_object__find_program_by_name(object.get(), "probe")), type);
  }
}

TEST(Emit, ReportsBadImports) {
  Sketch s;
  s.finish(s.number(0));
  mir::Module module = module_of({s.routine});
  module.externals = {{.name = "absent"}};
  EXPECT_THAT(emit(module, {}).error().message, testing::HasSubstr("defines the function 'absent'"));
  module.bitcode = {"not bitcode"};
  EXPECT_THAT(emit(module, {}).error().message, testing::HasSubstr("cannot read the imported C"));
}

TEST(Emit, CallsAPureHelperOnceAndOnlyIfItIsUsed) {
  Sketch s;
  const auto pure = [&](uint64_t id) {
    return s.value({.op = Op::kHelper, .is_pure = true, .immediate = id});
  };
  pure(BPF_FUNC_get_current_task);
  s.when(pure(BPF_FUNC_get_current_pid_tgid), [&] { s.store(kOne, pure(BPF_FUNC_get_current_pid_tgid)); });
  s.finish(s.number(0));
  const std::string ir = compile(module_of({s.routine})).optimized_ir;
  EXPECT_EQ(ir.find(" call "), ir.rfind(" call ")) << ir;
  EXPECT_THAT(ir, testing::HasSubstr("%get_current_pid_tgid = call"));
}

// Runs the program "probe" in the kernel.
class EmitAndRun : public testing::Test {
 protected:
  void SetUp() override {
    if (libbpf_probe_bpf_prog_type(BPF_PROG_TYPE_RAW_TRACEPOINT, nullptr) != 1) {
      GTEST_SKIP() << "no privileges to load BPF programs";
    }
  }

  // With __bt__max_cpu_id left at zero, every CPU uses the first CPU's frames.
  void load(const mir::Module& module) {
    output_ = compile(module);
    object_ = open_object(output_);
    ASSERT_TRUE(object_);
    ASSERT_EQ(bpf_object__load(object_.get()), 0);
  }

  uint32_t run() {
    std::array<uint64_t, 1> context{40};
    bpf_test_run_opts options{
        .sz = sizeof(options), .ctx_in = context.data(), .ctx_size_in = sizeof(context)};
    const bpf_program* program = bpf_object__find_program_by_name(object_.get(), "probe");
    EXPECT_EQ(bpf_prog_test_run_opts(bpf_program__fd(program), &options), 0);
    return options.retval;
  }

  uint32_t result_of(const mir::Module& module) {
    load(module);
    return HasFailure() ? 0 : run();
  }

  uint64_t first_word(const char* map, uint32_t key) {
    std::array<uint64_t, 1024> value{};
    bpf_map_lookup_elem(bpf_object__find_map_fd_by_name(object_.get(), map), &key, value.data());
    return value[0];
  }

  void lock_frame(uint32_t key) {
    const std::array<uint64_t, 1024> value{1};
    bpf_map_update_elem(bpf_object__find_map_fd_by_name(object_.get(), abi::kScratch), &key, value.data(), 0);
  }

  [[nodiscard]] const Output& output() const { return output_; }

 private:
  Output output_;
  ObjectHandle object_{nullptr, bpf_object__close};
};

TEST_F(EmitAndRun, TakesAFreeFrameOrCountsThatThereIsNone) {
  Sketch s;
  const Address large = s.slot(1024);
  s.add({.op = Op::kZero, .size = 1024, .address = large});
  s.store(large + 16, s.number(7));
  s.add({.op = Op::kCopy, .size = 20, .address = large + 512, .source = large});
  s.finish(s.load(large + 528));
  ASSERT_EQ(result_of(module_of({s.routine})), 7);
  EXPECT_EQ(first_word(abi::kScratch, 0), 0);

  const uint32_t last = output().frames_per_cpu - 1;
  for (uint32_t key = 0; key < last; ++key) lock_frame(key);
  EXPECT_EQ(run(), 7);
  EXPECT_EQ(first_word(abi::kScratch, 0), 1);
  EXPECT_EQ(first_word(abi::kScratch, last), 0);
  lock_frame(last);
  EXPECT_EQ(run(), 0);
  EXPECT_EQ(first_word(".data.state", 0), 1);
  EXPECT_EQ(first_word(abi::kScratch, last), 1);
}

TEST_F(EmitAndRun, NestsCallbacksThatShareTheFrameAndTheContext) {
  Sketch s;
  const Address total = s.slot(8);
  s.store(total, s.number(0));
  const std::function<void(int)> nest = [&](int depth) {
    s.helper(BPF_FUNC_get_current_comm, {s.address(s.slot(32)), s.number(32)});
    if (depth < 6) {
      s.repeat(2, [&] { nest(depth + 1); });
      return;
    }
    const Address context{.base = Address::Base::kReg, .id = s.value({.op = Op::kContext}).id};
    s.store(total, s.binary(Op::kAdd, s.load(total), s.load(context)));
  };
  nest(0);
  s.finish(s.load(total));
  EXPECT_EQ(result_of(module_of({s.routine})), 64 * 40);
}

TEST_F(EmitAndRun, HoldsMoreValuesThanTheStackCould) {
  Sketch s;
  std::vector<Reg> values(300);
  for (Reg& value : values) value = s.load(kOne);
  s.helper(BPF_FUNC_ktime_get_ns);
  Reg sum = s.number(0);
  for (const Reg value : values) sum = s.binary(Op::kAdd, sum, value);
  s.finish(sum);
  EXPECT_EQ(result_of(module_of({s.routine})), 300);
}

TEST_F(EmitAndRun, InlinesOnlySubroutinesWithFewCalls) {
  for (const uint32_t calls : {4U, 5U}) {
    Sketch twice("twice");
    twice.routine.hook.reset();
    twice.routine.argument_count = 1;
    const Reg argument = twice.value({.op = Op::kArgument});
    twice.finish(twice.binary(Op::kAdd, argument, argument));
    Sketch s;
    Reg value = s.load(kOne);
    for (uint32_t i = 0; i < calls; ++i) value = s.value({.op = Op::kCall, .operands = {value}});
    s.finish(value);
    EXPECT_EQ(result_of(module_of({twice.routine, s.routine})), 1U << calls);
    EXPECT_EQ(output().optimized_ir.contains("@twice"), calls == 5);
  }
}

TEST_F(EmitAndRun, JumpsOverMoreInstructionsThanOneJumpReaches) {
  constexpr uint32_t kSteps = 20000;
  Sketch s;
  const Address result = s.slot(8);
  s.store(result, s.number(5));
  for (const uint64_t wanted : {0U, 1U}) {
    s.when(s.binary(Op::kEqual, s.load(kOne), s.number(wanted)), [&] {
      for (uint32_t i = 0; i < kSteps; ++i) s.store(result, s.binary(Op::kAdd, s.load(result), s.load(kOne)));
    });
  }
  s.finish(s.load(result));
  EXPECT_EQ(result_of(module_of({s.routine})), 5 + kSteps);
}

TEST_F(EmitAndRun, TurnsAPointerIntoANumber) {
  Sketch s;
  const Reg number = s.value({.op = Op::kScalar, .operands = {s.address(kMissedFrames + 3)}});
  s.finish(s.binary(Op::kAnd, number, s.number(7)));
  EXPECT_EQ(result_of(module_of({s.routine})), 3);
}

TEST_F(EmitAndRun, DoesAtomicsAndNarrowArithmetic) {
  Sketch s;
  s.add({.op = Op::kAtomicAdd, .address = kOne, .operands = {s.number(2)}});
  s.add({.op = Op::kAtomicOr, .address = kOne, .operands = {s.number(0x8000)}});
  const Reg old =
      s.value({.op = Op::kCompareExchange, .address = kOne, .operands = {s.number(0x8003), s.number(9)}});
  const Reg swapped = s.value({.op = Op::kByteSwap, .size = 2, .operands = {old}});
  const Reg negative = s.value({.op = Op::kExtend, .is_signed = true, .size = 1, .operands = {swapped}});
  s.finish(s.binary(Op::kAdd, negative, s.load(kOne)));
  EXPECT_EQ(result_of(module_of({s.routine})), static_cast<uint32_t>(-128 + 9));
}

TEST_F(EmitAndRun, DeclaresMapsAndSleepablePrograms) {
  Sketch s;
  s.routine.hook = Hook::kUprobe;
  s.routine.sleepable = true;
  s.routine.state = kMissedFrames;
  s.routine.sleepers = {.base = Address::Base::kGlobal, .id = 1};
  s.finish(s.number(0));
  mir::Module module = module_of({s.routine});
  module.globals.push_back({.name = "sleeper_rows",
                            .section = ".data.sleepers",
                            .size = abi::kSleeperRows * sizeof(abi::Sleepers)});
  module.maps = {
      {.name = abi::kRing, .type = BPF_MAP_TYPE_RINGBUF, .max_entries = 4096},
      {.name = "AT_x", .type = BPF_MAP_TYPE_HASH, .key_size = 16, .value_size = 8, .max_entries = 9},
      {.name = "AT_start",
       .type = BPF_MAP_TYPE_TASK_STORAGE,
       .key_size = 4,
       .value_size = 24,
       .flags = BPF_F_NO_PREALLOC}};
  load(module);
  EXPECT_THAT(output().optimized_ir, testing::HasSubstr("atomicrmw add ptr %sleepers, i64 -1"));
}

}  // namespace
}  // namespace sonde::codegen
