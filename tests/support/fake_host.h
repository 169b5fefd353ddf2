#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "host/host.h"

namespace sonde::host {

// A small machine that is the same everywhere. fake_host.cpp lists its tracepoints, its kernel functions
// and its binaries (/bin/app, /lib/libc.so.6 and /bin/goapp), and fake_btf.cpp its types.
class FakeHost : public Host {
 public:
  FakeHost();
  ~FakeHost() override;

  // `fields` are the lines of a format file that follow the common fields, `print fmt` included.
  void add_tracepoint(const std::string& subsystem, const std::string& event, const std::string& fields);
  void add_binary(Binary binary);
  // The symbol is a traceable function too, if it is one at all. Its names must outlive the host.
  void add_kernel_symbol(const KernelSymbol& symbol);

  std::set<Feature> missing_features = {Feature::kHardwareCounters};
  // What was asked for: "btf", "kallsyms", "functions", "events", "format:SUBSYSTEM:EVENT", "dwarf".
  std::set<std::string> reads;

  Result<const btf*> kernel_btf() override;
  const btf* module_btf(std::string_view module) override;
  const std::vector<std::string>& btf_modules() override;
  Result<std::vector<std::string>> tracepoint_subsystems() override;
  Result<std::vector<std::string>> tracepoint_events(std::string_view subsystem) override;
  Result<uint64_t> tracepoint_id(std::string_view subsystem, std::string_view event) override;
  Result<const TracepointFormat*> tracepoint_format(std::string_view subsystem,
                                                    std::string_view event) override;
  const std::vector<KernelSymbol>& kernel_symbols() override;
  Result<const std::vector<KernelSymbol>*> traceable_functions() override;
  bool may_have_namesakes(std::string_view name) override;
  std::vector<BpfFunction> bpf_functions() override;
  std::vector<std::string> find_binaries(const std::string& name, int pid) override;
  Result<const Binary*> binary(const std::string& path) override;
  Dwarf* dwarf(const std::string& path) override;
  std::optional<uint64_t> resolve_ifunc(const std::string& path, std::string_view name) override;
  Result<> require(Feature feature) override;
  Result<> check_counter(std::string_view event) override;
  uint32_t possible_cpus() override { return 4; }
  std::vector<int> online_cpus() override { return {0, 1, 2, 3}; }
  Result<uint64_t> cgroup_id(const std::string& path) override;
  uint64_t pid_namespace() override { return 0; }

 private:
  Result<const TracepointFormat*> find_format(std::string_view subsystem, std::string_view event) const;

  btf* btf_ = nullptr;
  btf* module_btf_ = nullptr;
  std::vector<std::string> modules_;
  std::map<std::string, std::map<std::string, TracepointFormat>> tracepoints_;
  uint64_t next_tracepoint_id_ = 100;
  std::vector<KernelSymbol> symbols_;
  std::vector<KernelSymbol> functions_;
  std::map<std::string, Binary> binaries_;
};

}  // namespace sonde::host
