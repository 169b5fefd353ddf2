#include "host/trace_format.h"

namespace sonde::host {

const TraceFormat::Field* TraceFormat::field(std::string_view name) const {
  for (const Field& candidate : fields) {
    if (candidate.name == name) return &candidate;
  }
  return nullptr;
}

}  // namespace sonde::host
