#pragma once

#include "builtins/builtin.h"

// One for each file of this folder.
namespace sonde::builtins {

Family aggregation_family();
Family compile_time_family();
Family control_family();
Family machine_family();
Family map_family();
Family memory_family();
Family network_family();
Family output_family();
Family probe_family();
Family span_family();
Family stack_family();
Family string_family();
Family task_family();
Family time_family();
Family tracepoint_family();

}  // namespace sonde::builtins
