#include "output/sinks/rotating_sink.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "base/file.h"
#include "base/lendable_lock.h"
#include "base/text.h"
#include "output/print/clock.h"

namespace sonde::output {
namespace {

// Names have milliseconds only where seconds could not tell the intervals apart.
uint64_t grain_of(const Options& options) { return options.every_ns % kSecond == 0 ? kSecond : kMillisecond; }

// "cpu.pb.gz" becomes "cpu-20260131T235900Z.pb.gz". In UTC the names sort by time, and none comes twice.
std::string with_time(const std::string& path, uint64_t time, uint64_t grain) {
  Buffer stamp;
  put_time(stamp, "-%Y%m%dT%H%M%S", time, Zone::kUtc);
  if (grain != kSecond) stamp.put(fmt::format(".{:03}", time % kSecond / kMillisecond));
  stamp.put('Z');
  const size_t extension = path.find('.', path.size() - base_name(path).size() + 1);
  return std::string(path).insert(std::min(extension, path.size()), stamp.view());
}

}  // namespace

RotatingSink::RotatingSink(const Options& options, const artifact::Artifact& artifact, Names& names,
                           Writer& out, Writer& err)
    : TextSink(options, artifact, names, err, err), options_(options), names_(names), status_(out) {
  begin_profile();
}

void RotatingSink::begin_profile() {
  profile_.emplace(options_, artifact(), names_, bytes_, out());
  // A late interval may begin within the same second as the next.
  const uint64_t grain = grain_of(options_);
  named_time_ = std::max(wall_time() / grain * grain, named_time_ + grain);
}

Result<> RotatingSink::write_profile() {
  TRY(profile_->finish());
  const std::string path = with_time(options_.output_path, named_time_, grain_of(options_));
  const std::string bytes = bytes_.take();
  const BlockingCall blocking;
  return replace_file(path, bytes);
}

void RotatingSink::map(const Snapshot& snapshot, uint64_t top, uint64_t divisor) {
  if (is_profile(snapshot.map())) {
    profile_->map(snapshot, top, divisor);
  } else {
    TextSink::map(snapshot, top, divisor);
  }
}

void RotatingSink::end_interval() {
  TextSink::end_interval();
  if (written_) written_ = write_profile();
  if (!written_) status_.fail(EIO);
  begin_profile();
}

Result<> RotatingSink::finish() {
  TRY(written_);
  return write_profile();
}

Result<> check_rotation(const std::string& path) {
  const std::string directory(directory_name(path));
  if (access((directory + "/.").c_str(), W_OK | X_OK) == 0) return {};
  return system_failure(errno, "cannot write to {}", directory);
}

}  // namespace sonde::output
