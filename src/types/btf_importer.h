#pragma once

#include <cstdint>
#include <unordered_map>

#include "types/btf_index.h"
#include "types/importer.h"

struct btf_type;

namespace sonde::types {

// The types of vmlinux, or those that one module adds to its `base`.
class BtfImporter : public Importer {
 public:
  BtfImporter(TypeTable& table, const btf* types, BtfImporter* base)
      : table_(table), btf_(types), base_(base), index_(types) {}

  Type find_type(std::string_view name) override;
  std::optional<Enumerator> find_enumerator(std::string_view name) override;
  void list_types(std::vector<std::string>& names) override;
  void list_constants(std::vector<std::string>& names) override;

  std::optional<Function> function(std::string_view name);
  std::optional<Function> raw_tracepoint(std::string_view name);

 private:
  // `alias` is the typedef that leads here, which names an anonymous type.
  Type import(uint32_t id, std::string_view alias = {});
  Type convert(const btf_type* type, std::string_view alias);
  Type pointer(const btf_type* type);
  Type array(const btf_type* type);
  Type enumeration(const btf_type* type, std::string_view alias);
  Type declared(const btf_type* type);
  std::vector<Field> members(const btf_type* type);
  Function prototype(const btf_type* type);

  [[nodiscard]] const btf_type* unqualified(uint32_t id) const;
  [[nodiscard]] std::string_view text(uint32_t offset) const;
  [[nodiscard]] std::string name_of(const btf_type* type, std::string_view keyword,
                                    std::string_view alias) const;

  TypeTable& table_;
  const btf* btf_;
  BtfImporter* base_;
  BtfIndex index_;
  std::unordered_map<uint32_t, Type> imported_;
};

}  // namespace sonde::types
