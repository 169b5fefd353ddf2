#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <string_view>
#include <unordered_map>

struct btf;

namespace sonde::types {

// Finds ids by name in one BTF, leaving out its base.
class BtfIndex {
 public:
  enum class Category : uint8_t { kStruct, kUnion, kEnum, kTypedef, kFunction, kEnumerator };

  explicit BtfIndex(const btf* types);

  [[nodiscard]] uint32_t first_id() const { return first_id_; }
  // Zero if there is none. For an enumerator, the id of its enum.
  uint32_t find(Category category, std::string_view name);
  // Visits each name of the category, until `visit` returns false.
  void each(Category category, const std::function<bool(const char* name, uint32_t id)>& visit) const;

 private:
  struct Names {
    uint32_t searches = 0;
    std::unordered_map<std::string_view, uint32_t> ids;
  };

  const btf* btf_;
  uint32_t first_id_;
  std::array<Names, 6> names_;
};

}  // namespace sonde::types
