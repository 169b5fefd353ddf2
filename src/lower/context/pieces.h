#pragma once

#include "lower/core/emitter.h"
#include "lower/values/fields.h"

namespace sonde::lower {

// A value whose place is providers::Place::Kind::kPieces. One that lies in memory as a whole stays there.
// One that turns out not to be known is 0, which is counted unless `optional` is there to learn of it.
Value read_pieces(Emitter& e, types::Type type, const providers::Place& place, OptionalField* optional);

}  // namespace sonde::lower
