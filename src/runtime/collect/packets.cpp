#include "runtime/collect/packets.h"

#include <bpf/bpf.h>
#include <fcntl.h>
#include <linux/perf_event.h>

#include <array>
#include <bit>

#include "arch/arch.h"
#include "base/bytes.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/lendable_lock.h"
#include "runtime/attach/perf.h"

namespace sonde::runtime {
namespace {

struct PcapHeader {
  uint32_t magic = 0xa1b2c3d4;  // microseconds
  uint16_t major = 2;
  uint16_t minor = 4;
  uint64_t unused = 0;
  uint32_t longest_packet = 65535;
  uint32_t link_type = 101;  // raw IP
};

struct PcapRecord {
  uint32_t seconds;
  uint32_t microseconds;
  uint32_t captured;
  uint32_t length;
};

constexpr uint64_t kDefaultPages = 256;
constexpr uint64_t kMostPages = 65536;

uint64_t lost_in(const Fd& event) {
  std::array<uint64_t, 2> count_and_lost{};
  return read(event.get(), count_and_lost.data(), sizeof(count_and_lost)) > 0 ? count_and_lost[1] : 0;
}

}  // namespace

Result<> Packets::open(const Object& object, host::Host& host) {
  const Object::Map array = object.map(abi::kPackets);
  if (array.fd < 0) return {};
  for (const artifact::Action& action : artifact_.actions) {
    if (action.kind != artifact::Action::Kind::kPacket || files_.contains(action.format)) continue;
    Fd file(::open(action.format.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600));
    if (!file) return system_failure(errno, "cannot create {}", action.format);
    files_[action.format] = {.fd = std::move(file), .pending = std::string(bytes_of(PcapHeader{}))};
  }
  array_ = array.fd;
  for (const int cpu : host.online_cpus()) TRY(open_on(cpu));
  return drain();
}

Result<> Packets::open_on(int cpu) {
  if (array_ < 0) return {};
  const uint64_t wanted = artifact_.config.perf_rb_pages;
  const uint64_t pages = wanted != 0 ? std::bit_ceil(std::min(wanted, kMostPages)) : kDefaultPages;
  Result<Fd> opened = open_packet_event(cpu);
  if (!opened && opened.error().code == ENODEV) return {};  // it has gone offline since it was listed
  Buffer buffer{.event = TRY(std::move(opened))};
  const int event = buffer.event.get();
  buffer.pages = TRY(Mapping::of(event, (pages + 1) * arch::page_size()));
  if (bpf_map_update_elem(array_, &cpu, &event, BPF_ANY) != 0)
    return system_failure(errno, "cannot give the programs a buffer for packets");
  if (const auto old = buffers_.find(cpu); old != buffers_.end()) {
    drain(old->second);
    lost_earlier_ += lost_in(old->second.event);
  }
  buffers_[cpu] = std::move(buffer);
  return {};
}

void Packets::add(std::string_view sample) {
  const auto header = read_as<abi::PacketHeader>(sample);
  if (sample.size() < sizeof(header) || header.action >= artifact_.actions.size()) return;
  const auto file = files_.find(artifact_.actions[header.action].format);
  std::string_view packet = sample.substr(sizeof(header), header.length);
  if (file == files_.end() || header.offset > packet.size()) return;
  packet.remove_prefix(header.offset);
  const uint64_t time = header.time + now(CLOCK_REALTIME) - now(CLOCK_BOOTTIME);
  const PcapRecord record{.seconds = static_cast<uint32_t>(time / kSecond),
                          .microseconds = static_cast<uint32_t>(time % kSecond / 1000),
                          .captured = static_cast<uint32_t>(packet.size()),
                          .length = static_cast<uint32_t>(packet.size())};
  file->second.pending.append(bytes_of(record)).append(packet);
}

void Packets::drain(const Buffer& buffer) {
  perf_event_mmap_page& control = *buffer.pages.at<perf_event_mmap_page>();
  const std::string_view data(buffer.pages.at<char>(control.data_offset), control.data_size);
  const uint64_t head = shared(control.data_head).load(std::memory_order_acquire);
  for (uint64_t tail = control.data_tail; tail < head;) {
    const auto header = read_as<perf_event_header>(data, tail % data.size());
    std::string record(data.substr(tail % data.size(), header.size));
    record += data.substr(0, header.size - record.size());
    if (header.type == PERF_RECORD_SAMPLE)
      add(std::string_view(record).substr(sizeof(header) + sizeof(uint32_t)));
    tail += header.size;
  }
  shared(control.data_tail).store(head, std::memory_order_release);
}

Result<> Packets::drain() {
  for (const auto& [cpu, buffer] : buffers_) drain(buffer);
  for (auto& [path, file] : files_) {
    if (file.pending.empty()) continue;
    const BlockingCall blocking;
    if (const Result<> written = write_all(file.fd.get(), std::exchange(file.pending, {})); !written) {
      return system_failure(written.error().code, "cannot write to {}", path);
    }
  }
  return {};
}

std::vector<output::Loss> Packets::losses() const {
  uint64_t lost = lost_earlier_;
  for (const auto& [cpu, buffer] : buffers_) lost += lost_in(buffer.event);
  if (lost == 0) return {};
  return {{.cause = std::string(output::cause_name(artifact::LossCounter::Cause::kRingFull)),
           .probe = "skboutput()",
           .count = lost}};
}

}  // namespace sonde::runtime
