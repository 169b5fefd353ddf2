#pragma once

#include "artifact/abi.h"
#include "artifact/artifact.h"
#include "base/result.h"
#include "host/host.h"

namespace sonde::runtime {

// Where the field that `constant` names lies on this kernel. It is refused by name if the program would
// misread it, or was built on an assumption about it that does not hold here.
Result<abi::FieldPlace> place_kernel_field(const artifact::Constant& constant, host::Host& host);
Result<abi::FieldPlace> place_event_field(const artifact::Constant& constant, const artifact::Site& site,
                                          host::Host& host);

}  // namespace sonde::runtime
