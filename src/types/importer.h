#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "types/catalog.h"

namespace sonde::types {

// One source of C types. It must outlive every use of their fields.
class Importer {
 public:
  Importer() = default;
  Importer(const Importer&) = delete;
  Importer& operator=(const Importer&) = delete;
  virtual ~Importer() = default;

  // Null if the source does not define it. A struct that it only declares does not count.
  virtual Type find_type(std::string_view name) = 0;
  virtual std::optional<Enumerator> find_enumerator(std::string_view name) = 0;
  virtual void list_types(std::vector<std::string>& names) = 0;
  virtual void list_constants(std::vector<std::string>& names) = 0;
};

inline std::optional<Enumerator> enumerator_of(Type type, std::string_view name) {
  for (const auto& enumerator : type->enumerators) {
    if (enumerator.name == name) return Enumerator{.type = type, .value = enumerator.value};
  }
  return std::nullopt;
}

}  // namespace sonde::types
