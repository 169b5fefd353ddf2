#pragma once

#include <string>
#include <string_view>

namespace sonde {

// Appends `bytes` as a JSON string, with its quotes. Valid UTF-8 is kept and control characters are
// escaped. Any other byte becomes \u00XX, the character that it is in Latin-1.
void append_json_string(std::string& out, std::string_view bytes);

}  // namespace sonde
