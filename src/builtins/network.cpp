#include <arpa/inet.h>
#include <linux/bpf.h>

#include <array>
#include <cstddef>

#include "artifact/abi.h"
#include "artifact/value_abi.h"
#include "builtins/families.h"
#include "lower/values/fields.h"
#include "lower/values/memory.h"
#include "lower/values/rvalue.h"
#include "lower/values/storage.h"

namespace sonde::builtins {
namespace {

constexpr uint32_t kMacSize = 6;

uint32_t byte_count(const Value& value) {
  return value.is(Kind::kString) ? value.type->count : value.type->size;
}

void copy_from(Emitter& e, Address to, const Value& source, uint32_t size) {
  lower::read_memory(e, to, size, lower::locate(e, source));
}

Value lower_ntop(Call& call) {
  Emitter& e = call.e;
  const size_t last = call.size() - 1;
  const Value source = call[last].is(Form::kParameter) ? lower::rvalue(e, call[last]) : call[last];
  const bool is_bytes = source.is(Kind::kArray) || source.is(Kind::kStruct) || source.is(Kind::kString);
  if (!source.type->is_integer() && (!is_bytes || (byte_count(source) != 4 && byte_count(source) != 16))) {
    return call.wrong_argument(last, "an integer, or an array of 4 or 16 bytes");
  }
  const Value family = last > 0 ? lower::rvalue(e, call[0])
                                : e.literal(is_bytes && byte_count(source) == 16 ? AF_INET6 : AF_INET);
  if (!family.type->is_integer()) return call.wrong_argument(0, "an address family such as AF_INET");
  const Type type = e.types.opaque(Kind::kInet);
  const Address address = lower::make_slot(e, "inet", type);
  e.store(address, family.word);
  const Address bytes = address + offsetof(abi::Inet, address);
  e.store(bytes, is_bytes ? Word(0) : e.extend(source.word, 4, false));
  e.store(bytes + sizeof(uint64_t), 0);
  if (is_bytes) copy_from(e, bytes, source, byte_count(source));
  return lower::memory_value(type, address);
}

Value lower_pton(Call& call) {
  Emitter& e = call.e;
  const bool is_v6 = call[0].text.contains(':');
  std::array<uint64_t, 2> words{};
  if (inet_pton(is_v6 ? AF_INET6 : AF_INET, call[0].text.c_str(), words.data()) != 1) {
    return call.wrong_argument(0, "an IPv4 or IPv6 address");
  }
  const Type type = e.types.array(e.types.integer(1, false), is_v6 ? 16 : 4);
  const Address bytes = lower::make_slot(e, "pton", type);
  e.store(bytes, words[0]);
  if (is_v6) e.store(bytes + sizeof(words[0]), words[1]);
  return lower::memory_value(type, bytes);
}

Value lower_macaddr(Call& call) {
  Emitter& e = call.e;
  const Value& source = call[0];
  const bool is_bytes = source.is(Kind::kArray) || source.is(Kind::kString);
  if (!source.is(Form::kWord) && (!is_bytes || byte_count(source) < kMacSize)) {
    return call.wrong_argument(0, "an array of 6 bytes, or its address");
  }
  const Address address = e.word_slot("mac", 0);
  copy_from(e, address, source, kMacSize);
  return lower::memory_value(e.types.opaque(Kind::kMacAddress), address);
}

// Builds `use` with the pointer in argument `index`, and gives its result or `fallback` for null.
Value with_kernel_object(const Call& call, size_t index, const std::string& type, Value fallback,
                         const std::function<Word(Word)>& use) {
  Emitter& e = call.e;
  if (!e.hook().takes_kfuncs) return call.wrong_probe("fentry, fexit and iter probes");
  const Address result = e.word_slot("result", fallback.word);
  const bool has_type = call[index].is(Kind::kPointer) && call[index].type->element->name == type;
  if (!has_type ||
      !lower::with_trusted_pointer(e, call[index], [&](Word object) { e.store(result, use(object)); })) {
    return call.wrong_argument(index, fmt::format("a {} * that is reached from args, retval or ctx", type));
  }
  fallback.word = e.extend(e.load(result), fallback.type->size, fallback.type->is_signed);
  return fallback;
}

Value lower_socket_cookie(Call& call) {
  return with_kernel_object(call, 0, "struct sock", call.e.unsigned_value(0),
                            [&](Word socket) { return call.e.helper(BPF_FUNC_get_socket_cookie, {socket}); });
}

Value lower_skboutput(Call& call) {
  Emitter& e = call.e;
  return with_kernel_object(call, 1, "struct sk_buff", e.signed_value(-EINVAL, 4), [&](Word packet) {
    const uint32_t events = e.unit.bpf_map(
        {.name = abi::kPackets, .type = BPF_MAP_TYPE_PERF_EVENT_ARRAY, .key_size = 4, .value_size = 4});
    const Word length = e.at_most(call[2].word, BPF_F_CTXLEN_MASK >> 32);
    const Address header = e.slot("packet", sizeof(abi::PacketHeader));
    const uint32_t action = e.unit.action({.kind = artifact::Action::Kind::kPacket,
                                           .format = call[0].text,
                                           .location = e.unit.location(e.range)});
    e.store(header, e.bit_or(e.shift_left(length, 32), action));
    e.store(header + offsetof(abi::PacketHeader, offset), call[3].word);
    e.store(header + offsetof(abi::PacketHeader, time), e.helper(BPF_FUNC_ktime_get_boot_ns));
    const Word flags = e.bit_or(e.shift_left(length, 32), BPF_F_CURRENT_CPU + 0);
    const Word status = e.helper(
        BPF_FUNC_skb_output, {packet, e.map(events), flags, e.pointer_to(header), sizeof(abi::PacketHeader)});
    e.when(status, [&] { e.count_loss(Cause::kWarning, "skboutput() could not send a packet"); });
    return status;
  });
}

}  // namespace

Family network_family() {
  return {"Network",
          {
              {.name = "ntop",
               .parameters = {param::required("family or address", Accepts::kUnread),
                              param::optional("address", Accepts::kUnread)},
               .result = "inet",
               .flags = kPure,
               .help = "An IP address for printing, from an integer or from 4 or 16 bytes in network order.",
               .lower = lower_ntop},
              {.name = "pton",
               .parameters = {param::required("text", Accepts::kConstantString)},
               .result = "uint8[4] or uint8[16]",
               .flags = kPure,
               .help = "The bytes of an IP address.",
               .lower = lower_pton},
              {.name = "macaddr",
               .parameters = {param::required("bytes", Accepts::kUnread)},
               .result = "printable",
               .flags = kPure,
               .help = "A MAC address for printing.",
               .lower = lower_macaddr},
              {.name = "socket_cookie",
               .parameters = {param::required("sock", Accepts::kAddress)},
               .result = "uint64",
               .flags = kPure,
               .help = "The kernel's unique number for a socket, in fentry, fexit and iterators.",
               .lower = lower_socket_cookie},
              {.name = "skboutput",
               .parameters = {param::required("file", Accepts::kConstantString),
                              param::required("skb", Accepts::kAddress),
                              param::required("length", Accepts::kInteger),
                              param::required("offset", Accepts::kInteger)},
               .result = "int32",
               .help = "Adds a packet, from `offset` on, to a pcap file of raw IP, in fentry and fexit. "
                       "Gives 0 or an error.",
               .lower = lower_skboutput},
          }};
}

}  // namespace sonde::builtins
