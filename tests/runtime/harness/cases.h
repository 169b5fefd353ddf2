#pragma once

namespace sonde::test {

// Makes a test, Cases/FILE.NAME, of each case in tests/runtime/cases/FILE.cases. docs/testing.md has the
// format.
void register_cases();

}  // namespace sonde::test
