// Requests on the control socket, and its replies.

#include "analyse.h"
#include "fuzz.h"
#include "no_names.h"
#include "runtime/control/control_commands.h"
#include "runtime/control/control_protocol.h"

namespace sonde::fuzz {
namespace {

class IdleTrace : public runtime::Controls {
 public:
  Result<> start() override { return {}; }
  Result<> stop() override { return {}; }
  Result<> reset() override { return {}; }
  Status status() override { return {}; }
  Result<output::Snapshot> snapshot(uint32_t map, Extent /*extent*/) override {
    return output::Snapshot(artifact_.maps.at(map));
  }
  std::vector<output::Loss> losses() override { return {}; }
  [[nodiscard]] const artifact::Artifact& artifact() const override { return artifact_; }
  output::Names& names() override { return names_; }

 private:
  artifact::Artifact artifact_ = sample_artifact();
  NoNames names_;
};

void check_control(std::string_view input) {
  namespace control = runtime::control;
  static IdleTrace trace;
  const Result<std::string> answer = control::execute(input, trace);
  require(answer || !answer.error().message.contains('\033'), "a request's escapes do not come back");
  std::ignore = control::decode_reply(input);
  require(control::decode_reply(control::encode_reply(true, input)) == input, "a reply reads back");
}

}  // namespace
}  // namespace sonde::fuzz

FUZZ_TARGET(sonde::fuzz::check_control)
