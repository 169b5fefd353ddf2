#include "output/kernel_format/pointers.h"

#include <arpa/inet.h>

#include <algorithm>
#include <array>

#include "base/bytes.h"
#include "output/kernel_format/evaluator.h"

namespace sonde::output::trace {

namespace {

void put_symbol(Buffer& out, const Pointer& pointer, Names& names) {
  const Symbol symbol = names.kernel_symbol(pointer.address);
  if (symbol.name.empty()) {
    put_prefixed_hex(out, pointer.address);
    return;
  }
  out.put(symbol.name);
  if (!pointer.form.starts_with('s') && !pointer.form.starts_with('f')) {
    out.put("+0x");
    out.put_hex(symbol.offset);
    out.put("/0x");
    out.put_hex(symbol.size);
  }
  if (symbol.module.empty() || symbol.module == "kernel") return;
  out.put(" [");
  out.put(symbol.module);
  out.put(']');
}

void put_ipv4(Buffer& out, std::string_view bytes, bool is_reversed) {
  for (size_t i = 0; i < 4; ++i) {
    if (i > 0) out.put('.');
    out.put_unsigned(read_as<uint8_t>(bytes, is_reversed ? 3 - i : i));
  }
}

void put_ipv6(Buffer& out, std::string_view bytes, std::string_view form) {
  if (form.contains('c')) {
    const auto address = read_as<in6_addr>(bytes);
    std::array<char, INET6_ADDRSTRLEN> text{};
    out.put(inet_ntop(AF_INET6, &address, text.data(), text.size()));
    return;
  }
  for (size_t i = 0; i < 8; ++i) {
    if (i > 0 && form.starts_with('I')) out.put(':');
    out.put_hex(ntohs(read_as<uint16_t>(bytes, i * 2)), 4);
  }
}

void put_socket_address(Buffer& out, std::string_view bytes, std::string_view form) {
  const auto family = read_as<sa_family_t>(bytes);
  const bool has_port = form.contains('p');
  if (family == AF_INET) {
    put_ipv4(out, slice(bytes, offsetof(sockaddr_in, sin_addr)), false);
  } else if (family == AF_INET6) {
    if (has_port) out.put('[');
    put_ipv6(out, slice(bytes, offsetof(sockaddr_in6, sin6_addr)), form);
    if (has_port) out.put(']');
  } else {
    out.put("(einval)");
    return;
  }
  if (!has_port) return;
  out.put(':');
  out.put_unsigned(ntohs(read_as<in_port_t>(bytes, offsetof(sockaddr_in, sin_port))));
}

void put_address(Buffer& out, const Pointer& pointer) {
  const char family = read_as<char>(pointer.form, 1);
  if (family == '4') {
    put_ipv4(out, pointer.memory, pointer.form.contains('h') || pointer.form.contains('l'));
  } else if (family == '6') {
    put_ipv6(out, pointer.memory, pointer.form);
  } else {
    put_socket_address(out, pointer.memory, pointer.form);
  }
}

void put_mac(Buffer& out, const Pointer& pointer) {
  auto bytes = read_as<std::array<char, 6>>(pointer.memory);
  if (pointer.form.contains('R')) std::ranges::reverse(bytes);
  const std::string_view separator = pointer.form.contains('F') ? "-" : ":";
  put_hex_bytes(out, {bytes.data(), bytes.size()}, bytes.size(),
                pointer.form.starts_with('M') ? separator : "");
}

void put_uuid(Buffer& out, const Pointer& pointer) {
  constexpr std::array<uint8_t, 8> kLittleEndianOrder{3, 2, 1, 0, 5, 4, 7, 6};
  const char variant = read_as<char>(pointer.form, 1);
  const std::string_view digits = variant == 'B' || variant == 'L' ? "0123456789ABCDEF" : "0123456789abcdef";
  for (size_t i = 0; i < 16; ++i) {
    const bool is_swapped = (variant == 'l' || variant == 'L') && i < kLittleEndianOrder.size();
    const auto byte = read_as<uint8_t>(pointer.memory, is_swapped ? kLittleEndianOrder[i] : i);
    if (i == 4 || i == 6 || i == 8 || i == 10) out.put('-');
    out.put(digits[byte >> 4]);
    out.put(digits[byte & 15]);
  }
}

void put_bit_ranges(Buffer& out, std::string_view bytes, size_t bit_count) {
  const auto is_set = [&](size_t bit) {
    return bit < bit_count && ((read_as<uint8_t>(bytes, bit / 8) >> bit % 8) & 1) != 0;
  };
  const size_t start = out.size();
  for (size_t bit = 0; bit < bit_count; ++bit) {
    if (!is_set(bit)) continue;
    if (out.size() > start) out.put(',');
    out.put_unsigned(bit);
    if (!is_set(bit + 1)) continue;
    while (is_set(bit + 1)) ++bit;
    out.put('-');
    out.put_unsigned(bit);
  }
}

std::string_view hex_separator(std::string_view form) {
  if (form == "hC") return ":";
  if (form == "hD") return "-";
  return form == "hN" ? "" : " ";
}

}  // namespace

void put_pointer(Buffer& out, const Pointer& pointer, Names& names) {
  constexpr size_t kLongestHexDump = 64;
  const char form = read_as<char>(pointer.form);
  if (std::string_view("SsFfB").contains(form)) {
    put_symbol(out, pointer, names);
  } else if (form == 'I' || form == 'i') {
    put_address(out, pointer);
  } else if (form == 'M' || form == 'm') {
    put_mac(out, pointer);
  } else if (form == 'U') {
    put_uuid(out, pointer);
  } else if (form == 'h') {
    put_hex_bytes(out, pointer.memory, std::min<size_t>(pointer.width, kLongestHexDump),
                  hex_separator(pointer.form));
  } else if (form == 'b') {
    (pointer.form == "bl" ? put_bit_ranges : put_bitmap)(out, pointer.memory, pointer.width);
  } else if (form == 'a') {
    put_prefixed_hex(out, read_as<uint64_t>(pointer.memory), 16);
  } else {
    out.put_hex(pointer.address, pointer.width == 0 ? 16 : 1);
  }
}

}  // namespace sonde::output::trace
