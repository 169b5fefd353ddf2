#include "runtime/relocate/site_search.h"

#include <fnmatch.h>

#include <set>

#include "arch/syscalls.h"

namespace sonde::runtime {
namespace {

using artifact::Hook;
using artifact::Site;

bool is_match(const std::string& pattern, std::string_view name) {
  if (!pattern.contains('*')) return pattern == name;
  return fnmatch(pattern.c_str(), std::string(name).c_str(), FNM_NOESCAPE) == 0;
}

Result<std::vector<Site>> match_events(const std::string& subsystems, const std::string& events,
                                       host::Host& host) {
  std::vector<Site> sites;
  const std::vector<std::string> all = TRY(host.tracepoint_subsystems());
  for (const std::string& subsystem : all) {
    if (!is_match(subsystems, subsystem)) continue;
    const std::vector<std::string> names = TRY(host.tracepoint_events(subsystem));
    for (const std::string& event : names) {
      if (!is_match(events, event)) continue;
      sites.push_back(
          {.name = fmt::format("tracepoint:{}:{}", subsystem, event), .target = subsystem, .symbol = event});
    }
  }
  return sites;
}

Result<std::vector<Site>> match_syscalls(std::string_view prefix, const AttachPattern& pattern,
                                         host::Host& host) {
  std::vector<Site> sites;
  std::vector<Site> events = TRY(match_events("syscalls", pattern.symbol, host));
  for (Site& site : events) {
    if (!site.symbol.starts_with(prefix)) continue;
    if (const std::optional<uint32_t> number =
            arch::syscall_number_of_event(site.symbol.substr(prefix.size()))) {
      site.syscall = *number;
      sites.push_back(std::move(site));
    }
  }
  return sites;
}

Result<std::vector<Site>> match_functions(std::string_view family, const AttachPattern& pattern,
                                          host::Host& host) {
  std::vector<Site> sites;
  const std::vector<host::KernelSymbol>* const functions = TRY(host.traceable_functions());
  for (const host::KernelSymbol& function : *functions) {
    const std::string_view module = function.module.empty() ? "vmlinux" : function.module;
    if (!is_match(pattern.symbol, function.name) ||
        (!pattern.target.empty() && !is_match(pattern.target, module)))
      continue;
    sites.push_back({.name = pattern.target.empty() ? fmt::format("{}:{}", family, function.name)
                                                    : fmt::format("{}:{}:{}", family, module, function.name),
                     .target = std::string(function.module),
                     .symbol = std::string(function.name)});
  }
  return sites;
}

}  // namespace

AttachPattern parse_attach_point(std::string_view text) {
  std::vector<std::string> parts(1);
  bool is_quoted = false;
  for (const char c : text) {
    if (c == '"') {
      is_quoted = !is_quoted;
    } else if (c == ':' && !is_quoted) {
      parts.emplace_back();
    } else if (c == '=' && parts.size() == 1) {
      parts.front().clear();  // what came before it was a label
    } else {
      parts.back() += c;
    }
  }
  AttachPattern pattern{.is_span = parts.front() == "span"};
  if (pattern.is_span && parts.size() > 1) parts.erase(parts.begin());
  pattern.is_usdt = parts.front() == "usdt" || parts.front() == "U";
  if (parts.size() > 1) pattern.symbol = parts.back();
  if (parts.size() > 2) pattern.target = parts[1];
  if (pattern.is_usdt)
    pattern.symbol = (parts.size() > 3 && !parts[2].empty() ? parts[2] : "*") + ":" + pattern.symbol;
  return pattern;
}

Result<std::optional<std::vector<Site>>> match_in_kernel(Hook hook, const AttachPattern& pattern,
                                                         host::Host& host) {
  switch (hook) {
    case Hook::kTracepoint:
      return match_events(pattern.target.empty() ? "*" : pattern.target, pattern.symbol, host);
    case Hook::kRawTracepoint:
    case Hook::kBtfTracepoint:
      return match_events("*", pattern.symbol, host);
    case Hook::kSyscallEnter:
      return match_syscalls("sys_enter_", pattern, host);
    case Hook::kSyscallExit:
      return match_syscalls("sys_exit_", pattern, host);
    case Hook::kKprobe:
      return match_functions("kprobe", pattern, host);
    case Hook::kKretprobe:
      return match_functions("kretprobe", pattern, host);
    case Hook::kFentry:
    case Hook::kFexit:
      if (pattern.target == "bpf") return std::nullopt;
      return match_functions(hook == Hook::kFentry ? "fentry" : "fexit", pattern, host);
    default:
      return std::nullopt;
  }
}

Result<std::vector<Site>> match_in_binary(const std::string& path, const std::string& symbol, bool is_usdt,
                                          const std::string& prefix, host::Host& host) {
  const host::Binary& binary = *TRY(host.binary(path));
  std::vector<Site> sites;
  std::set<uint64_t> addresses;
  const auto add = [&](std::string_view name, uint64_t address, uint64_t semaphore) {
    const std::optional<uint64_t> offset = binary.file_offset(address);
    if (!offset || !addresses.insert(address).second) return;
    sites.push_back({.name = prefix + std::string(name),
                     .target = binary.path,
                     .symbol = std::string(name),
                     .address = address,
                     .file_offset = *offset,
                     .semaphore_offset = semaphore != 0 ? binary.file_offset(semaphore).value_or(0) : 0,
                     .build_id = binary.build_id});
  };
  for (const host::Binary::Marker& marker : binary.markers) {
    const std::string name = marker.provider + ":" + marker.name;
    if (is_usdt && is_match(symbol, name)) add(name, marker.address, marker.semaphore);
  }
  for (const host::Binary::Symbol& candidate : binary.symbols) {
    if (is_usdt || !is_match(symbol, candidate.name)) continue;
    if (candidate.kind == host::Binary::Symbol::Kind::kFunction) add(candidate.name, candidate.address, 0);
    if (candidate.kind != host::Binary::Symbol::Kind::kIndirectFunction) continue;
    if (const std::optional<uint64_t> chosen = host.resolve_ifunc(path, candidate.name))
      add(candidate.name, *chosen, 0);
  }
  return sites;
}

}  // namespace sonde::runtime
