#include "output/sinks/sink.h"

#include <algorithm>

#include "output/sinks/json_sink.h"
#include "output/sinks/profile_sink.h"
#include "output/sinks/rotating_sink.h"
#include "output/sinks/text_sink.h"
#include "output/sinks/top_sink.h"
#include "output/sinks/trace_sink.h"

namespace sonde::output {

Result<std::unique_ptr<Sink>> make_sink(const Options& options, const artifact::Artifact& artifact,
                                        Names& names, Writer& out, Writer& err) {
  if (options.format == Format::kJson) return std::make_unique<JsonSink>(options, artifact, names, out, err);
  if (options.format == Format::kTrace)
    return std::make_unique<TraceSink>(options, artifact, names, out, err);
  if (options.format == Format::kText) {
    if (options.top && out.is_terminal())
      return std::make_unique<TopSink>(options, artifact, names, out, err);
    return std::make_unique<TextSink>(options, artifact, names, out, err);
  }
  if (std::ranges::none_of(artifact.maps, is_profile)) {
    return std::unexpected(
        Error{.message = "this output format needs a map of numbers with a stack in its key",
              .help = "for example: profile:hz:99 { @[ustack] = count(); }"});
  }
  if (options.rotate) {
    TRY(check_rotation(options.output_path));
    return std::make_unique<RotatingSink>(options, artifact, names, out, err);
  }
  if (options.format == Format::kPprof && out.is_terminal()) {
    return std::unexpected(Error{.message = "a pprof profile is binary, and the output is a terminal",
                                 .help = "write it to a file: -o profile.pb.gz"});
  }
  return std::make_unique<ProfileSink>(options, artifact, names, out, err);
}

}  // namespace sonde::output
