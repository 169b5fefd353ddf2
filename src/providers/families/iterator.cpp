#include <bpf/btf.h>

#include "providers/family.h"
#include "providers/kernel/kernel_btf.h"

namespace sonde::providers {
namespace {

// Each iterator has a struct of this name as its context.
constexpr std::string_view kContextPrefix = "bpf_iter__";

Outcome<Matches> match_iterator(std::span<const std::string> parts, const Needs& /*needs*/,
                                const Environment& env) {
  std::string pin = parts.size() == 2 ? parts[1] : "";
  if (!pin.empty() && !pin.starts_with('/')) pin = "/sys/fs/bpf/" + pin;
  TRY(env.require(host::Feature::kIterators));
  Matches matches;
  for (const KernelType& type :
       TRY(find_kernel_types(kVmlinux, BTF_KIND_STRUCT, std::string(kContextPrefix) + parts[0], env.host))) {
    const std::string name(type.name.substr(kContextPrefix.size()));
    matches.push_back(
        {.hook = artifact::Hook::kIterator, .site = {.name = "iter:" + name, .target = pin, .symbol = name}});
  }
  if (!matches.empty()) return matches;
  const std::string help = suggest_kernel_name(BTF_KIND_STRUCT, kContextPrefix, parts[0], env.host);
  return missing(fmt::format("this kernel has no iterator '{}'", parts[0]),
                 help.empty() ? "sonde -l 'iter:*' lists them" : help);
}

Outcome<> describe_iterator(const Match& match, const Needs& /*needs*/, const Environment& env,
                            Context& context) {
  context.context_type =
      env.catalog.find_kernel_type(fmt::format("struct {}{}", kContextPrefix, match.site.symbol));
  if (context.context_type == nullptr)
    return missing(fmt::format("BTF does not describe {}", match.site.name));
  context.args.emplace();
  for (const types::Field& field : context.context_type->fields()) {
    context.args->push_back(
        {.name = field.name, .type = field.type, .place = word_place(field.offset / 8, field.type)});
  }
  return {};
}

std::vector<std::string> iterator_details(const Match& match, const Environment& env) {
  const auto functions =
      find_kernel_types(kVmlinux, BTF_KIND_FUNC, "bpf_iter_" + match.site.symbol, env.host);
  if (!functions || functions->empty()) return {};
  std::vector<std::string> lines = spell_parameters(functions->front());
  std::erase_if(lines, [](const std::string& line) { return line.ends_with(" meta"); });
  return lines;
}

}  // namespace

const Family kIterator{.name = "iter",
                       .aliases = "it",
                       .usage = "iter:task, or iter:task:PIN to pin it",
                       .search = "{}",
                       .min_parts = 1,
                       .max_parts = 2,
                       .match = match_iterator,
                       .describe = describe_iterator,
                       .details = iterator_details};

}  // namespace sonde::providers
