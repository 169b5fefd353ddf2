#include "runtime/session/iterator.h"

#include <bpf/bpf.h>

#include <array>
#include <functional>

namespace sonde::runtime {
namespace {

// Runs it to its end, or until `should_stop`, and adds what it writes to `text`.
Result<> iterate(const Link& link, std::string& text, const std::function<bool()>& should_stop) {
  const Fd objects(bpf_iter_create(link.link.get()));
  if (!objects) return system_failure(errno, "cannot start the iterator");
  std::array<char, 4096> chunk{};
  while (!should_stop()) {
    const ssize_t size = read(objects.get(), chunk.data(), chunk.size());
    if (size == 0) break;
    if (size > 0) text.append(chunk.data(), static_cast<size_t>(size));
    // EAGAIN: the kernel has visited very many objects without any text.
    if (size < 0 && errno != EAGAIN && errno != EINTR)
      return system_failure(errno, "cannot read the iterator");
  }
  return {};
}

}  // namespace

Result<> run_iterator(const RunContext& context, const Link& link, Reader& reader) {
  std::string text;
  Result<> status;
  TRY(reader.read_during(
      [&] { status = iterate(link, text, [&] { return context.interrupts.is_end_requested(); }); }));
  if (!text.empty()) context.sink.cat_output(text);
  return status;
}

Result<> visit_waits(const artifact::Artifact& artifact, const std::vector<Link>& links,
                     artifact::Hook hook) {
  std::string no_text;
  for (const Link& link : links) {
    if (artifact.programs[link.program].hook == hook) TRY(iterate(link, no_text, [] { return false; }));
  }
  return {};
}

Result<std::string> pin_iterator(const Link& link, const std::string& pin) {
  std::string path = pin.starts_with('/') ? pin : "/sys/fs/bpf/" + pin;
  if (bpf_obj_pin(link.link.get(), path.c_str()) == 0) return path;
  auto error = system_failure(errno, "cannot pin the iterator to {}", path);
  error.error().help = error.error().code == EEXIST
                           ? "remove that file first"
                           : "it must be in a BPF file system: mount -t bpf bpf /sys/fs/bpf";
  return error;
}

}  // namespace sonde::runtime
