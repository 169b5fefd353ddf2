#pragma once

#include <string>

#include "base/result.h"

namespace sonde::host {

// Whether DEBUGINFOD_URLS names a server.
bool uses_debuginfod();

// The path, in libdebuginfod's cache, of the debug file with that build id. Empty if no server has it, or
// none is named. Each id is asked for once, and none after the servers have failed. Any thread may call it.
Result<std::string> ask_debuginfod(const std::string& build_id);

}  // namespace sonde::host
