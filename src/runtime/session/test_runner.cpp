#include "runtime/session/test_runner.h"

#include <bpf/bpf.h>

#include <algorithm>

#include "base/clock.h"

namespace sonde::runtime {
namespace {

std::string label_of(const artifact::Artifact& artifact, const artifact::Program& program) {
  return program.sites.empty() ? program.name : artifact.sites[program.sites.front()].symbol;
}

uint64_t time_in_kernel(int program) {
  bpf_prog_info info{};
  uint32_t size = sizeof(info);
  return bpf_obj_get_info_by_fd(program, &info, &size) == 0 ? info.run_time_ns : 0;
}

Result<output::BenchResult> measure(const Object& object, size_t program, Reader& reader) {
  constexpr uint64_t kLongEnough = 20 * kMillisecond;
  constexpr uint64_t kRunsPerRound = 1000;
  output::BenchResult result;
  uint64_t elapsed = 0;
  while (elapsed < kLongEnough) {
    const uint64_t start = now();
    for (uint64_t i = 0; i < kRunsPerRound; ++i) TRY(object.run(program));
    elapsed += now() - start;
    result.iterations += kRunsPerRound;
    TRY(reader.read_all());
  }
  const uint64_t own_time = time_in_kernel(object.program_fd(program));
  result.nanoseconds = (own_time != 0 ? own_time : elapsed) / result.iterations;
  return result;
}

}  // namespace

Result<bool> run_tests(const RunContext& context, const Object& object, Reader& reader) {
  const artifact::Artifact& artifact = context.artifact;
  abi::State& state = object.state();
  std::vector<output::TestResult> results;
  for (size_t i = 0; i < artifact.programs.size() && !context.interrupts.is_end_requested(); ++i) {
    if (artifact.programs[i].hook != artifact::Hook::kTest) continue;
    output::TestResult& result =
        results.emplace_back(output::TestResult{.name = label_of(artifact, artifact.programs[i])});
    context.sink.begin_test(result.name);
    const uint64_t errors = reader.error_count();
    const uint64_t start = now();
    const uint32_t returned = TRY(reader.run(i));
    result.nanoseconds = now() - start;
    const uint64_t exit_code = std::exchange(state.exit_code, 0);
    state.exiting = 0;
    result.passed = returned == 0 && exit_code == 0 && reader.error_count() == errors;
    context.sink.end_test(result);
  }
  if (!results.empty()) context.sink.test_results(results);
  return std::ranges::all_of(results, &output::TestResult::passed);
}

Result<> run_benchmarks(const RunContext& context, const Object& object, Reader& reader) {
  const artifact::Artifact& artifact = context.artifact;
  // Each run is a system call. While this is open, the kernel times the program alone.
  const Fd timing(bpf_enable_stats(BPF_STATS_RUN_TIME));
  std::vector<output::BenchResult> results;
  for (size_t i = 0; i < artifact.programs.size() && !context.interrupts.is_end_requested(); ++i) {
    if (artifact.programs[i].hook != artifact::Hook::kBench) continue;
    results.push_back(TRY(measure(object, i, reader)));
    results.back().name = label_of(artifact, artifact.programs[i]);
  }
  if (!results.empty()) context.sink.bench_results(results);
  return {};
}

}  // namespace sonde::runtime
