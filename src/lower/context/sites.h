#pragma once

#include <functional>

#include "host/host.h"
#include "lower/core/emitter.h"

// Which of its sites a program runs for, and what it knows about that site.
namespace sonde::lower {

// The index in Artifact::sites.
Word site_index(Emitter& e);
// Its place among the program's own sites.
Word site_number(Emitter& e);

Value site_name(Emitter& e);
Value site_symbol(Emitter& e);
Word site_address(Emitter& e);
// A copy of the abi::FieldPlace that the runtime finds for each site.
Address site_field(Emitter& e, const artifact::Constant& field);

// How far the site's binary, which has the symbol, was moved when it was loaded.
Word load_bias(Emitter& e, const host::UserSymbol& symbol);

}  // namespace sonde::lower
