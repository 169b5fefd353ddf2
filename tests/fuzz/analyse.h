#pragma once

#include "ast/parse.h"
#include "ast/parser.h"
#include "sema/sema.h"
#include "support/fake_host.h"

namespace sonde::fuzz {

// Checks and lowers a script for the fake machine. Imports and C, which would read files, are left out.
inline Result<sema::Lowered> analyse(std::string_view script, Diagnostics& diagnostics) {
  static host::FakeHost host;
  Sources sources;
  ast::Program program;
  ast::Parser(sources, TRY(ast::add_script(sources, "stdin", script, diagnostics)), program, diagnostics, {})
      .script();
  if (diagnostics.error_count() > 0) return diagnosed();
  program.c_definitions.clear();
  const Options options{
      .parameters = {"7", "text"}, .unsafe = true, .only_checks = true, .read_environment = false};
  return sema::analyse(program, options, sources, host, diagnostics);
}

// An artifact with most kinds of map, action and constant.
inline artifact::Artifact sample_artifact() {
  Diagnostics diagnostics;
  return analyse(R"(
    tracepoint:sched:sched_switch {
      @n = count();
      @h[comm, kstack] = hist(args.prev_pid);
      @t[pid] = (calls=count(), q=quantiles(nsecs));
      @v[getopt("key", "a")] = (1, ntop(0), strftime("%H", nsecs));
      printf("%s %d\n", format(args), curtask.pid);
    }
    uprobe:/bin/app:main { print(@h); clear(@h); })",
                 diagnostics)
      .value()
      .artifact;
}

}  // namespace sonde::fuzz
