#pragma once

#include <vector>

#include "host/host.h"

namespace sonde::host {

// The functions of every loaded BPF program that has BTF.
std::vector<BpfFunction> list_bpf_functions();

}  // namespace sonde::host
