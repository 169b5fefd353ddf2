#pragma once

#include <functional>
#include <map>
#include <memory>
#include <unordered_map>

#include "types/c/clang_unit.h"
#include "types/importer.h"

namespace sonde::types {

// The types, enumerators and functions that Clang found in a C file.
class ClangImporter : public Importer {
 public:
  // Supplies the types that the C only declares, and those behind stand-ins. Null if there is none.
  using KernelTypes = std::function<Type(std::string_view name)>;

  ClangImporter(TypeTable& table, std::unique_ptr<ClangUnit> unit, KernelTypes kernel_type);

  Type find_type(std::string_view name) override;
  std::optional<Enumerator> find_enumerator(std::string_view name) override;
  void list_types(std::vector<std::string>& names) override;
  void list_constants(std::vector<std::string>& names) override;

  // The functions that the file defines and that are not static.
  std::map<std::string, Function> functions();
  [[nodiscard]] const ClangUnit& unit() const { return *unit_; }

 private:
  using Cursors = std::map<std::string, CXCursor, std::less<>>;

  void index(CXCursor parent);
  Type import(CXType type);
  Type alias(CXCursor declaration);
  Type array(CXType type);
  Type tagged(CXCursor declaration);
  Type enumeration(CXCursor definition);
  std::vector<Field> members(CXType type);

  [[nodiscard]] bool is_stand_in(CXCursor declaration) const;
  [[nodiscard]] std::string tag_name(CXCursor declaration) const;
  [[nodiscard]] uint32_t size_of(CXType type) const;

  TypeTable& table_;
  std::unique_ptr<ClangUnit> unit_;
  const Libclang& clang_;
  KernelTypes kernel_type_;
  Cursors types_;
  Cursors enumerators_;  // each with its enum
  std::unordered_map<const void*, Type> tagged_;
};

}  // namespace sonde::types
