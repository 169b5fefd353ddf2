#pragma once

#include <span>
#include <string>
#include <string_view>

namespace sonde {

// The candidate that `word` is most likely a misspelling of, or "" when none is near enough.
std::string nearest(std::string_view word, std::span<const std::string> candidates);

// "did you mean 'x'?", or "" when no candidate is near enough.
std::string did_you_mean(std::string_view word, std::span<const std::string> candidates);

}  // namespace sonde
