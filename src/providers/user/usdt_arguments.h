#pragma once

#include <string_view>
#include <vector>

#include "host/binary/binary.h"
#include "providers/provider.h"

namespace sonde::providers {

// Each argument of a note such as "-4@%edi 8@-16(%rbp)", for the probe at `address`. One that cannot be
// read is a Place::Kind::kUnavailable.
std::vector<Argument> parse_usdt_arguments(std::string_view text, const host::Binary& binary,
                                           uint64_t address, types::Type type);

// Where some of the USDT probes have an argument, it reads as zero in the others.
void even_out_arguments(sites::Matches& matches);

}  // namespace sonde::providers
