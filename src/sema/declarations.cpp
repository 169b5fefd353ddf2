#include "sema/declarations.h"

#include <algorithm>
#include <set>

#include "base/number.h"

namespace sonde::sema {
namespace {

constexpr uint64_t kLargestCapacity = 1U << 27;

char sigil(const ast::Name& parameter) {
  return parameter.text[0] == '$' || parameter.text[0] == '@' ? parameter.text[0] : ' ';
}

uint64_t capacity_of(const ast::Node& node, const Options& options) {
  if (const auto* literal = node.as<ast::Integer>()) return literal->value;
  const auto* parameter = node.as<ast::Parameter>();
  if (parameter == nullptr || parameter->index - 1 >= options.parameters.size()) return 0;
  return parse_number(options.parameters[parameter->index - 1]).value_or(Number{}).bits;
}

}  // namespace

Result<artifact::Config> read_config(const ast::Program& program, const Options& options,
                                     Diagnostics& diagnostics) {
  artifact::Config config;
  for (const ast::Setting& setting : program.settings) {
    const Result<> set = artifact::set_config(config, setting.name.text, setting.value.text);
    if (set) continue;
    const bool is_unknown = set.error().code == ENOENT;
    diagnostics
        .error(is_unknown ? "unknown-setting"_tag : "bad-setting"_tag,
               is_unknown ? setting.name.range : setting.value.range, set.error().message)
        .help(set.error().help);
  }
  if (options.read_environment) TRY(artifact::apply_environment(config));
  return config;
}

void declare_macros(Script& script, Diagnostics& diagnostics) {
  for (const ast::Macro& macro : script.program.macros) {
    std::set<std::string> names;
    for (const ast::Name& parameter : macro.parameters) {
      if (names.insert(parameter.text).second) continue;
      diagnostics.error("duplicate-parameter"_tag, parameter.range,
                        fmt::format("the macro already has a parameter '{}'", parameter.text));
    }
    std::vector<const ast::Macro*>& overloads = script.macros[macro.name.text];
    const auto twin = std::ranges::find_if(overloads, [&](const ast::Macro* other) {
      return std::ranges::equal(other->parameters, macro.parameters, {}, sigil, sigil);
    });
    if (twin == overloads.end()) {
      overloads.push_back(&macro);
      continue;
    }
    diagnostics
        .error("duplicate-macro"_tag, macro.name.range,
               fmt::format("the macro '{}' is already defined with such parameters", macro.name.text))
        .note((*twin)->name.range, "it is defined here")
        .help("macros of one name must differ in the number or kind of their parameters");
  }
}

void declare_maps(Script& script, const Options& options, Diagnostics& diagnostics) {
  for (const ast::MapDeclaration& declaration : script.program.map_declarations) {
    lower::MapInfo& map = script.inference.map(declaration.name.text, declaration.name.range);
    const std::string& kind = declaration.kind.text;
    const uint64_t capacity =
        declaration.capacity != nullptr ? capacity_of(*declaration.capacity, options) : 0;
    map.may_be_written = true;
    if (map.declaration) {
      diagnostics
          .error("duplicate-map"_tag, declaration.name.range, fmt::format("{} is already declared", map.name))
          .note(map.first_use, "it is declared here");
    } else if (kind != "hash" && kind != "lruhash" && kind != "percpuhash" && kind != "percpulruhash" &&
               kind != "percpuarray") {
      diagnostics
          .error("bad-map-declaration"_tag, declaration.kind.range,
                 fmt::format("there is no kind of map '{}'", kind))
          .help("the kinds are hash, lruhash, percpuhash and percpulruhash");
    } else if (capacity - 1 >= kLargestCapacity) {
      diagnostics
          .error("bad-map-declaration"_tag, declaration.kind.range,
                 fmt::format("{}() needs a number of keys from 1 to {}", kind, kLargestCapacity))
          .help(fmt::format("write `let {} = {}(1000);`", map.name, kind));
    } else {
      map.declaration = {.is_lru = kind.contains("lru"), .capacity = static_cast<uint32_t>(capacity)};
    }
  }
}

}  // namespace sonde::sema
