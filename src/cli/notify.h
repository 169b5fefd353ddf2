#pragma once

#include <string_view>

namespace sonde::cli {

// Tells the service manager a state such as "READY=1", if NOTIFY_SOCKET says that there is one.
void notify_service_manager(std::string_view state);

}  // namespace sonde::cli
