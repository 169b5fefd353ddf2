#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <unordered_map>

#include "artifact/artifact.h"
#include "output/data/names.h"
#include "output/print/buffer.h"

namespace sonde::output::trace {

struct Event;

// Renders tracepoints by the kernel's own descriptions of them, each read when it is first needed.
class Events {
 public:
  Events(const artifact::Artifact& artifact, Names& names);
  ~Events();
  Events(const Events&) = delete;
  Events& operator=(const Events&) = delete;

  // What trace_pipe shows after the event's name.
  void put_record(Buffer& out, uint32_t site, std::string_view record);
  // The names that the event's format has for this value of `field`, or else the number.
  void put_symbolic(Buffer& out, uint32_t site, const std::string& field, uint64_t value);
  void put_gfp_flags(Buffer& out, uint64_t flags);

 private:
  const Event* find(const std::string& subsystem, const std::string& name);
  const Event* at_site(uint32_t site);

  const artifact::Artifact* artifact_;
  Names* names_;
  std::map<std::pair<std::string, std::string>, std::unique_ptr<Event>>
      events_;  // null where there is no format
  std::unordered_map<uint32_t, const Event*> by_site_;
};

}  // namespace sonde::output::trace
