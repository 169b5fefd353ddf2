#include "runtime/relocate/prototypes.h"

#include <bpf/btf.h>

#include <span>
#include <string>

#include "host/kernel/btf.h"

namespace sonde::runtime {
namespace {

using artifact::Hook;

bool is_raw_tracepoint(Hook hook) { return traits(hook).is(artifact::Mechanism::kRawTracepoint); }

const btf_type* without_aliases(const btf* types, uint32_t id) {
  const btf_type* type = btf__type_by_id(types, id);
  while (btf_is_mod(type) || btf_is_typedef(type)) type = btf__type_by_id(types, type->type);
  return type;
}

// No more of a type than a program's reading of it depends on.
std::string outline(const btf* types, uint32_t id) {
  const btf_type* const type = without_aliases(types, id);
  if (btf_is_ptr(type)) return outline(types, type->type) + "*";
  if (btf_is_int(type) || btf_is_any_enum(type)) return fmt::format("int{}", type->size * 8);
  return btf_is_composite(type) || btf_is_fwd(type) ? btf__name_by_offset(types, type->name_off) : "void";
}

// Such as "file*, int8*, int64, ", and for fexit the result after them. Empty if `types` lacks it.
std::string prototype_in(const btf* types, Hook hook, const std::string& name) {
  const uint32_t id = is_raw_tracepoint(hook)
                          ? host::find_btf_type(types, "btf_trace_" + name, BTF_KIND_TYPEDEF)
                          : host::find_btf_type(types, name, BTF_KIND_FUNC);
  if (id == 0) return {};
  const btf_type* const function = without_aliases(types, without_aliases(types, id)->type);
  if (!btf_is_func_proto(function)) return {};
  std::string text;
  const std::span parameters(btf_params(function), btf_vlen(function));
  // A tracepoint's first parameter is the kernel's own.
  for (const btf_param& parameter :
       parameters.subspan(is_raw_tracepoint(hook) && !parameters.empty() ? 1 : 0)) {
    text += outline(types, parameter.type) + ", ";
  }
  return traits(hook).is_return ? text + "returns " + outline(types, function->type) + ", " : text;
}

std::string prototype_of(Hook hook, const artifact::Site& site, host::Host& host) {
  if (!is_raw_tracepoint(hook) && !traits(hook).is(artifact::Mechanism::kTrampoline) && hook != Hook::kKprobe)
    return {};
  const Result<const btf*> kernel = host.kernel_btf();
  if (!kernel || site.bpf_program != 0) return {};
  std::string text = prototype_in(*kernel, hook, site.symbol);
  if (!text.empty()) return text;
  for (const std::string& module : host.btf_modules()) {
    if (const btf* const types = text.empty() ? host.module_btf(module) : nullptr)
      text = prototype_in(types, hook, site.symbol);
  }
  return text;
}

}  // namespace

void note_prototypes(artifact::Artifact& artifact, host::Host& host) {
  for (const artifact::Program& program : artifact.programs) {
    // Only named arguments tie a kprobe to a prototype, and those bind it to the build.
    if (program.hook == Hook::kKprobe ? !program.bound_to_build : !program.bound_to_sites) continue;
    for (const uint32_t index : program.sites) {
      artifact::Site& site = artifact.sites[index];
      site.prototype = prototype_of(program.hook, site, host);
    }
  }
}

Result<> check_prototype(Hook hook, const artifact::Site& site, host::Host& host) {
  const std::string_view compiled = site.prototype;
  const std::string here = compiled.empty() ? "" : prototype_of(hook, site, host);
  // Arguments may come and go at the end: the kernel refuses a program that reads beyond its own, unless it
  // reads registers.
  if (here.starts_with(compiled) || (compiled.starts_with(here) && hook != Hook::kKprobe)) return {};
  return std::unexpected(Error{
      .message = fmt::format("{} has the arguments ({}) on this kernel, but was compiled for ({})", site.name,
                             here.substr(0, here.size() - 2), compiled.substr(0, compiled.size() - 2)),
      .help = "compile the script on a machine with this kernel"});
}

}  // namespace sonde::runtime
