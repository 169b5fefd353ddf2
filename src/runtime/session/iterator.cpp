#include "runtime/session/iterator.h"

#include <bpf/bpf.h>

#include <array>

namespace sonde::runtime {

Result<> run_iterator(const RunContext& context, const Link& link, Reader& reader) {
  const Fd objects(bpf_iter_create(link.link.get()));
  if (!objects) return system_failure(errno, "cannot start the iterator");
  std::string text;
  int code = 0;
  TRY(reader.read_during([&] {
    std::array<char, 4096> chunk{};
    while (code == 0 && !context.interrupts.is_end_requested()) {
      const ssize_t size = read(objects.get(), chunk.data(), chunk.size());
      if (size == 0) break;
      if (size > 0) text.append(chunk.data(), static_cast<size_t>(size));
      // EAGAIN: the kernel has visited very many objects without any text.
      if (size < 0 && errno != EAGAIN && errno != EINTR) code = errno;
    }
  }));
  if (!text.empty()) context.sink.cat_output(text);
  if (code != 0) return system_failure(code, "cannot read the iterator");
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
