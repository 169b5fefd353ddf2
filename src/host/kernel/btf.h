#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"
#include "host/host.h"

namespace sonde::host {

struct BtfDeleter {
  void operator()(btf* types) const;
};
using OwnedBtf = std::unique_ptr<btf, BtfDeleter>;

// From a raw BTF or ELF file. A module's needs that of vmlinux as `base`.
Result<OwnedBtf> read_btf(const std::string& path, btf* base = nullptr);

// These two skip the types that a module's BTF shares with vmlinux. `kind` is a BTF_KIND_*.
uint32_t find_btf_type(const btf* types, std::string_view name, uint32_t kind);  // 0 if there is none
void for_each_btf_type(const btf* types, uint32_t kind,
                       const std::function<void(uint32_t id, std::string_view name)>& visit);

// `name` is "struct inode", "union sigval", "enum pid_type", or that of a typedef or an integer type.
uint32_t find_c_type(const btf* types, std::string_view name);
// `path` is names joined by dots. The members of unnamed members count as the struct's own.
std::optional<KernelField> find_btf_field(const btf* types, uint32_t id, std::string_view path);
std::optional<int64_t> find_btf_enumerator(const btf* types, std::string_view name);

}  // namespace sonde::host
