#pragma once

#include <string_view>

namespace sonde::cli {

// Tells the service manager a state such as "READY=1", if NOTIFY_SOCKET says that there is one.
void notify_service_manager(std::string_view state);

// Whether systemd started this very process, and so takes its exit for the end of a service.
bool is_main_process_of_service();

}  // namespace sonde::cli
