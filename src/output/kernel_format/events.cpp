#include "output/kernel_format/events.h"

#include <array>

#include "output/data/value.h"
#include "output/kernel_format/evaluator.h"
#include "output/kernel_format/event.h"

namespace sonde::output::trace {

namespace {

// For a kernel whose tracepoints cannot be read: the flags that have never moved.
constexpr std::array<Name, 10> kLastingGfpFlags{{{0xcc0, "GFP_KERNEL"},
                                                 {0xc40, "GFP_NOFS"},
                                                 {0xc00, "GFP_NOIO"},
                                                 {0x1, "GFP_DMA"},
                                                 {0x20, "__GFP_HIGH"},
                                                 {0x40, "__GFP_IO"},
                                                 {0x80, "__GFP_FS"},
                                                 {0x100, "__GFP_ZERO"},
                                                 {0x400, "__GFP_DIRECT_RECLAIM"},
                                                 {0x800, "__GFP_KSWAPD_RECLAIM"}}};

}  // namespace

Events::Events(const artifact::Artifact& artifact, Names& names) : artifact_(&artifact), names_(&names) {}

Events::~Events() = default;

const Event* Events::find(const std::string& subsystem, const std::string& name) {
  const auto [entry, is_new] = events_.try_emplace({subsystem, name});
  if (is_new) entry->second = Event::parse(names_->event_format(subsystem, name), subsystem, *names_);
  return entry->second.get();
}

const Event* Events::at_site(uint32_t site) {
  if (site >= artifact_->sites.size()) return nullptr;
  const auto [entry, is_new] = by_site_.try_emplace(site);
  if (is_new) entry->second = find(artifact_->sites[site].target, artifact_->sites[site].symbol);
  return entry->second;
}

void Events::put_record(Buffer& out, uint32_t site, std::string_view record) {
  if (const Event* const event = at_site(site)) {
    // A probe finds something else in the place of the common fields.
    constexpr size_t kCommonBytes = 8;
    record_.assign(kCommonBytes, '\0').append(slice(record, kCommonBytes));
    event->put_record(out, record_);
  } else {
    out.put("[unknown format]");
  }
}

void Events::put_symbolic(Buffer& out, uint32_t site, const std::string& field, uint64_t value) {
  if (const Event* const event = at_site(site)) {
    event->put_symbolic(out, field, value);
  } else {
    out.put_integer(value, true);
  }
}

void Events::put_gfp_flags(Buffer& out, uint64_t flags) {
  const Event* const event = find("kmem", "kmalloc");
  if (flags == 0) {
    out.put('0');
  } else if (event != nullptr && event->is_understood()) {
    event->put_symbolic(out, "gfp_flags", flags);
  } else {
    put_flags(out, flags, kLastingGfpFlags, "|");
  }
}

}  // namespace sonde::output::trace
