#include "providers/registers.h"
#include "arch/arch.h"

namespace sonde::providers {

Argument plain_argument(std::string name, Place place, const Environment& env) {
  return {.name = std::move(name), .type = env.integer(8, false), .place = place};
}

void describe_call_registers(bool is_return, const Environment& env, Context& context) {
  context.has_registers = true;
  if (is_return) {
    context.retval = plain_argument("retval", {.offset = arch::kResult}, env);
    return;
  }
  for (const uint32_t offset : arch::kCallArguments) {
    context.numbered.push_back(
        plain_argument(fmt::format("arg{}", context.numbered.size()), {.offset = offset}, env));
  }
}

}  // namespace sonde::providers
