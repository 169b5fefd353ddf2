#pragma once

#include <sys/types.h>

#include <memory>
#include <set>
#include <string>

#include "runtime/run_context.h"
#include "runtime/unwind/tables.h"

namespace sonde::runtime {

// Loads the tables that a run is likely to need before a stack asks for them: those of what it is aimed at,
// those of Python, whose frames no copy can bring back, and all where the script compares stacks.
class Preloader {
 public:
  // Make it before the symbolizer begins to watch, and call start() after that.
  Preloader(const RunContext& context, UnwindTables& tables);
  Preloader(const Preloader&) = delete;
  Preloader& operator=(const Preloader&) = delete;
  ~Preloader() { context_.names.symbolizer().listen(nullptr); }

  void start();

 private:
  void hear(const symbols::NewMapping& mapping);
  void load_with_libraries(const std::string& path);

  const RunContext& context_;
  UnwindTables& tables_;
  bool wants_all_;
  bool has_started_ = false;
  std::set<pid_t> processes_;  // all of whose files are wanted
  std::set<std::string> paths_;
};

}  // namespace sonde::runtime
