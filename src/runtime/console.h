#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "artifact/artifact.h"
#include "base/diagnostics.h"
#include "base/options.h"
#include "base/result.h"
#include "output/sinks/writer.h"

namespace sonde::runtime {

// The runtime's own messages, on standard error and in step with the data.
class Console {
 public:
  Console(const artifact::Artifact& artifact, const Options& options, output::Writer& out,
          output::Writer& err)
      : artifact_(artifact), options_(options), out_(out), err_(err) {}

  // Prints at once, and gives the error to return for something that has been printed.
  std::unexpected<Error> error(Tag tag, uint32_t location, const Error& cause);
  void warning(Tag tag, uint32_t location, const Error& cause);
  // A warning that the results are incomplete, which --no-warnings does not hide.
  void caveat(Tag tag, uint32_t location, const Error& cause);
  void verbose(std::string_view line);
  void write(std::string_view text);

  // Does `work`, and keeps its messages for write_postponed(). For work that must not wait for a reader.
  void postpone_during(const std::function<void()>& work);
  void write_postponed();

 private:
  const artifact::Artifact& artifact_;
  const Options& options_;
  output::Writer& out_;
  output::Writer& err_;
  bool is_postponing_ = false;
  std::string postponed_;
};

}  // namespace sonde::runtime
