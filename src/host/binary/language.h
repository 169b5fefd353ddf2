#pragma once

#include <cstdint>

namespace sonde::host {

// What code was written in, as far as its name and its file tell. kC stands for any other too.
enum class Language : uint8_t { kC, kCpp, kRust, kGo, kJava, kJavaScript, kPython };

}  // namespace sonde::host
