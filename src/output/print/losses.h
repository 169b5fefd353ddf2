#pragma once

#include "base/report.h"
#include "output/sinks/sink.h"

namespace sonde::output {

// What was lost, why, and what to do about it.
Report describe(const Loss& loss, const artifact::Artifact& artifact);

const Location& location_at(const artifact::Artifact& artifact, uint32_t index);

// One object, without a newline.
void put_loss_json(Buffer& out, const Loss& loss);

}  // namespace sonde::output
