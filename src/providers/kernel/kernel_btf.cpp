#include "providers/kernel/kernel_btf.h"

#include <bpf/btf.h>

#include <algorithm>

#include "host/kernel/btf.h"
#include "providers/registers.h"

namespace sonde::providers {
namespace {

std::string spell(const btf* types, uint32_t id, int depth) {
  constexpr int kMaxDepth = 32;
  const btf_type* type = btf__type_by_id(types, id);
  if (id == 0 || type == nullptr || depth > kMaxDepth) return "void";
  const std::string name = btf__name_by_offset(types, type->name_off);
  const auto inner = [&](uint32_t next) { return spell(types, next, depth + 1); };
  switch (btf_kind(type)) {
    case BTF_KIND_PTR: {
      const std::string target = inner(type->type);
      return target + (target.ends_with('*') ? "*" : " *");
    }
    case BTF_KIND_CONST:
    case BTF_KIND_VOLATILE: {
      const std::string qualifier = btf_is_const(type) ? "const" : "volatile";
      const std::string target = inner(type->type);
      return target.ends_with('*') ? target + qualifier : qualifier + " " + target;
    }
    case BTF_KIND_RESTRICT:
    case BTF_KIND_TYPE_TAG:
      return inner(type->type);
    case BTF_KIND_ARRAY:
      return fmt::format("{}[{}]", inner(btf_array(type)->type), btf_array(type)->nelems);
    case BTF_KIND_FUNC_PROTO:
      return inner(type->type) + " ()";
    case BTF_KIND_STRUCT:
    case BTF_KIND_FWD:
      return "struct " + name;
    case BTF_KIND_UNION:
      return "union " + name;
    case BTF_KIND_ENUM:
    case BTF_KIND_ENUM64:
      return "enum " + name;
    default:
      return btf__name_by_offset(types, type->name_off);
  }
}

}  // namespace

Place word_place(uint32_t word, types::Type type) {
  return {.offset = word * 8, .size = type->size, .is_signed = type->is_signed};
}

uint32_t describe_words(const types::Function& function, const Environment& env, Context& context) {
  context.args.emplace();
  uint32_t words = 0;
  for (const auto& [name, type] : function.parameters) {
    const std::string numbered = fmt::format("arg{}", context.numbered.size());
    context.args->push_back(
        {.name = name.empty() ? numbered : name, .type = type, .place = word_place(words, type)});
    context.numbered.push_back(plain_argument(numbered, {.offset = words * 8}, env));
    words += type->size > 8 ? 2 : 1;  // a small struct that is passed by value
  }
  return words;
}

std::string spell_btf_type(const btf* types, uint32_t id) { return spell(types, id, 0); }

std::vector<std::string> spell_parameters(const KernelType& function) {
  std::vector<std::string> lines;
  const btf_type* prototype =
      btf__type_by_id(function.types, btf__type_by_id(function.types, function.id)->type);
  for (const btf_param& parameter : std::span(btf_params(prototype), btf_vlen(prototype))) {
    lines.push_back(parameter.type == 0
                        ? "..."
                        : fmt::format("{} {}", spell_btf_type(function.types, parameter.type),
                                      btf__name_by_offset(function.types, parameter.name_off)));
  }
  return lines;
}

std::vector<std::string> spell_kernel_function(const artifact::Site& site, bool with_result,
                                               host::Host& host) {
  const bool is_built_in = site.target.empty() || site.target == host::kVmlinux;
  const btf* types = is_built_in ? host.kernel_btf().value_or(nullptr) : host.module_btf(site.target);
  const uint32_t id = types == nullptr ? 0 : host::find_btf_type(types, site.symbol, BTF_KIND_FUNC);
  if (id == 0) return {};
  std::vector<std::string> lines = spell_parameters({.types = types, .id = id});
  const uint32_t result = btf__type_by_id(types, btf__type_by_id(types, id)->type)->type;
  if (with_result && result != 0) lines.push_back(spell_btf_type(types, result) + " retval");
  return lines;
}

}  // namespace sonde::providers
