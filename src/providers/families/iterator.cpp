#include <linux/btf.h>
#include "providers/family.h"
#include "providers/kernel/kernel_btf.h"

namespace sonde::providers {
namespace {

Outcome<> describe_iterator(const Match& match, const Needs& /*needs*/, const Environment& env,
                            Context& context) {
  context.context_type =
      env.catalog.find_kernel_type(fmt::format("struct {}{}", sites::kIteratorPrefix, match.site.symbol));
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
      sites::find_kernel_types(sites::kVmlinux, BTF_KIND_FUNC, "bpf_iter_" + match.site.symbol, env.host);
  if (!functions || functions->empty()) return {};
  std::vector<std::string> lines = spell_parameters(functions->front());
  std::erase_if(lines, [](const std::string& line) { return line.ends_with(" meta"); });
  return lines;
}

}  // namespace

const Provider kIterator{.describe = describe_iterator, .details = iterator_details};

}  // namespace sonde::providers
