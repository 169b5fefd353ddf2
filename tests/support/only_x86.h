#pragma once

#include <gtest/gtest.h>

#include "arch/arch.h"

// For a test whose machine code, registers, events or C types are those of x86-64.
#define ONLY_ON_X86_64() \
  if (::sonde::arch::kName != "x86_64") GTEST_SKIP() << "needs x86_64"
