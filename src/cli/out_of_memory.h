#pragma once

namespace sonde::cli {

// From now on, running out of memory on any thread stops the probes, prints an error, and exits with
// status 1. Nothing is unwound, because LLVM cannot be. The kernel removes the probes and kills the command
// of -c.
void exit_when_out_of_memory();

}  // namespace sonde::cli
