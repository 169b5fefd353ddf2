#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "artifact/artifact.h"
#include "base/fd.h"
#include "base/mapping.h"
#include "host/host.h"
#include "output/sinks/sink.h"
#include "runtime/load/object.h"

namespace sonde::runtime {

// Writes what skboutput() captures to pcap files.
class Packets {
 public:
  explicit Packets(const artifact::Artifact& artifact) : artifact_(artifact) {}

  // Does nothing for a script that captures no packets.
  Result<> open(const Object& object, host::Host& host);
  Result<> open_on(int cpu);  // that has come online since
  [[nodiscard]] bool is_open() const { return !buffers_.empty(); }
  Result<> drain();
  [[nodiscard]] std::vector<output::Loss> losses() const;

 private:
  struct Buffer {
    Fd event;
    Mapping pages;
  };
  struct File {
    Fd fd;
    std::string pending;
  };

  void drain(const Buffer& buffer);
  void add(std::string_view sample);

  const artifact::Artifact& artifact_;
  int array_ = -1;
  std::map<int, Buffer> buffers_;  // by CPU
  uint64_t lost_earlier_ = 0;
  std::map<std::string, File> files_;
};

}  // namespace sonde::runtime
