#pragma once

#include <gtest/gtest.h>

#include <map>

#include "output/sinks/sink.h"

// Layouts, bytes and maps, as a compiler and a kernel would make them.
namespace sonde::output {

using artifact::Column;
using artifact::Layout;

inline Layout integer(uint32_t size, bool is_signed = false) {
  return {.kind = Layout::Kind::kInteger, .size = size, .is_signed = is_signed};
}
inline Layout of_kind(Layout::Kind kind, uint32_t size) { return {.kind = kind, .size = size}; }
inline Layout characters(uint32_t size) { return of_kind(Layout::Kind::kString, size); }

// Without gaps; a record if it has names.
inline Layout packed(const std::vector<Layout>& parts, const std::vector<std::string>& names = {}) {
  Layout layout{.kind = names.empty() ? Layout::Kind::kTuple : Layout::Kind::kRecord};
  for (const Layout& part : parts) {
    layout.fields.push_back(
        {.name = names.empty() ? "" : names[layout.fields.size()], .offset = layout.size, .layout = part});
    layout.size += part.size;
  }
  return layout;
}

template <typename... Values>
std::string raw(Values... values) {
  return (std::string() + ... + std::string(reinterpret_cast<const char*>(&values), sizeof(values)));
}
inline std::string words(const std::vector<uint64_t>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(uint64_t)};
}
inline std::string padded(std::string text, size_t size) {
  text.resize(size);
  return text;
}
inline std::string tagged(const std::string& key, uint16_t shard = 0, uint16_t page = 0) {
  return raw(abi::KeyTag{.generation = 7, .page = page, .shard = shard}) + key;
}

// A symbol covers the 0x100 addresses from its own.
class FakeNames : public Names {
 public:
  Symbol kernel_symbol(uint64_t address) override {
    ++lookups;
    const auto found = symbols.find(address & ~uint64_t{0xff});
    if (found == symbols.end()) return {};
    return {.name = found->second, .offset = address & 0xff, .size = 0x100};
  }
  Symbol user_symbol(const abi::Image& /*image*/, uint64_t address, bool /*is_caller*/) override {
    Symbol symbol = kernel_symbol(address);
    symbol.module = "/bin/app";
    return symbol;
  }
  const UnwoundStack* unwound_stack(uint64_t id) override {
    return stacks.contains(id) ? &stacks[id] : nullptr;
  }
  std::string event_format(std::string_view /*subsystem*/, std::string_view /*event*/) override {
    return format;
  }
  std::optional<int64_t> kernel_enumerator(std::string_view name) override {
    return name == "DMA_TO_DEVICE" ? std::optional<int64_t>(1) : std::nullopt;
  }

  std::map<uint64_t, std::string> symbols{{0x100, "main"}, {0x200, "work"}, {0x900, "schedule"}};
  std::map<uint64_t, UnwoundStack> stacks;
  std::string format;
  int lookups = 0;
};

class Scene : public testing::Test {
 protected:
  Scene() { script.maps.reserve(16); }

  // Lays the columns out one after another.
  Snapshot aggregation(const std::string& name, const std::optional<Layout>& key,
                       std::vector<Column> columns) {
    uint32_t cell = 0;
    for (Column& column : columns)
      column.first_cell = std::exchange(cell, cell + artifact::cell_count(column));
    script.maps.push_back({.name = name,
                           .has_key = key.has_value(),
                           .tables = {{.key = key.value_or(Layout{})}},
                           .columns = std::move(columns)});
    return Snapshot(script.maps.back());
  }
  Snapshot plain(const Layout& key, const Layout& value) {
    script.maps.push_back({.name = "@", .has_key = true, .tables = {{.key = key}}, .value = value});
    return Snapshot(script.maps.back());
  }

  // All that a new sink writes while `use` has it.
  template <typename Use>
  std::string written(Format format, const Use& use) {
    Writer out;
    const std::unique_ptr<Sink> sink = make_sink({.format = format}, script, names, out, err).value();
    use(*sink);
    EXPECT_TRUE(sink->finish());
    return out.take();
  }
  std::string shown(const Snapshot& map, Format format = Format::kText, uint64_t top = 0,
                    uint64_t divisor = 0) {
    return written(format, [&](Sink& sink) { sink.map(map, top, divisor); });
  }

  artifact::Artifact script;
  FakeNames names;
  Writer err;
};

}  // namespace sonde::output
