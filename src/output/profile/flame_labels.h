#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "output/profile/profile.h"

// The words on a flame graph.
namespace sonde::output {

// A C++ name without its result, template arguments and parameters.
std::string short_name(std::string_view name);

// The weights of a profile's main measures are shown as so many times `scale` of `name`.
struct WeightUnit {
  std::string_view name;  // empty if it is not known
  double scale = 1;
};
WeightUnit unit_of(const Profile& profile, const Recording& recording);
// "12 samples" or "3.50 ms"
std::string weight_text(uint64_t weight, const WeightUnit& unit);

// What was traced, when, for how long, and with what total.
std::string subtitle(const Recording& recording, const std::string& total);

}  // namespace sonde::output
