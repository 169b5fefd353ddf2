// What -lv and errors say about variables.
#include <algorithm>

#include "arch/arch.h"
#include "arch/instructions.h"
#include "base/text.h"
#include "host/sites/source_lines.h"
#include "host/sites/user_functions.h"
#include "providers/source/pieces.h"
#include "providers/source/spelling.h"
#include "providers/source/variables.h"

namespace sonde::providers {

std::vector<std::string> Variables::readable_names() const {
  std::vector<std::string> names;
  for (const auto& [prefix, all] : {std::pair("args.", arguments({.all_fields = true})),
                                    std::pair("locals.", locals({.all_locals = true}))}) {
    for (const Argument& each : all) {
      if (!is_unavailable(each)) names.push_back(prefix + each.name);
    }
  }
  return names;
}

void Variables::say_where_it_lives(Argument& argument) const {
  constexpr size_t kMostLines = 12;
  if (!is_unavailable(argument) || binary_->is_32_bit) return;
  const sites::FunctionLines lines = sites::lines_of(*index_, scope_);
  std::vector<std::string> numbers;
  for (const sites::SourcePlace& place : lines.places) {
    const std::vector<std::string> names =
        elsewhere(place).transform(&Variables::readable_names).value_or(std::vector<std::string>());
    if (std::ranges::count(names, "args." + argument.name) +
            std::ranges::count(names, "locals." + argument.name) !=
        0)
      numbers.push_back(std::to_string(place.line));
    if (numbers.size() > kMostLines) break;
  }
  if (!numbers.empty())
    argument.why_unavailable +=
        fmt::format("; it can be read at line{} {} of {}", numbers.size() == 1 ? "" : "s",
                    comma_separated(numbers, kMostLines), lines.file);
}

std::vector<std::string> Variables::spell_parameters() const {
  std::vector<std::string> lines;
  for (const Variable& each : parameters())
    lines.push_back(fmt::format("{} {}", spell_type_of(each.entry), each.name));
  return lines;
}

std::vector<std::string> Variables::spell_lines() const {
  const sites::FunctionLines lines = sites::lines_of(*index_, scope_);
  std::vector<std::string> texts;
  for (const sites::SourcePlace& place : lines.places) {
    const bool is_refused =
        place_.debug_file.empty() &&
        (sites::is_corrupted_by_probe(*binary_, place.address, env_->host) ||
         arch::refuses_probe(binary_->bytes(place.address, arch::kLongestInstruction), binary_->is_32_bit));
    if (is_refused) continue;
    std::string& text = texts.emplace_back(fmt::format("@{}:{}", lines.file, place.line));
    for (const std::string& name :
         elsewhere(place).transform(&Variables::readable_names).value_or(std::vector<std::string>()))
      text += " " + name;
  }
  return texts;
}

}  // namespace sonde::providers
