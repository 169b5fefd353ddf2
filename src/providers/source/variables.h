#pragma once

#include <elfutils/libdw.h>

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "host/binary/code_index.h"
#include "providers/family.h"
#include "providers/source/dwarf_location.h"
#include "providers/user/go_convention.h"

namespace sonde::providers {

// The parameters and local variables that debug information describes at one probe.
class Variables {
 public:
  // `file` has the debug information, and `place` may lack its scope. Nothing if no function is described
  // there.
  static std::optional<Variables> at(const std::string& file, const sites::SourcePlace& place,
                                     const Environment& env);

  // These give those that `needs` may use.
  [[nodiscard]] std::vector<Argument> arguments(const Needs& needs) const;
  [[nodiscard]] std::vector<Argument> locals(const Needs& needs) const;
  // Once the function has returned. Nothing if that is not known, or if it has no result.
  [[nodiscard]] std::optional<Argument> result() const;

  // As the source declares them: "const char* prompt".
  [[nodiscard]] std::vector<std::string> spell_parameters() const;
  // Each line that can be probed, with what can be read there.
  [[nodiscard]] std::vector<std::string> spell_lines() const;

  // Nothing unless a probe can go there, and runs once for each call.
  [[nodiscard]] std::optional<artifact::Site> function_entry() const;

  // For a probe that stands for a function's entry although it is further on.
  void set_probe_address(uint64_t address) { point_.static_bias = -address; }

 private:
  struct Variable {
    std::string name;
    Dwarf_Die entry{};
    bool is_result = false;  // of a Go function
  };

  Variables(std::string file, const sites::SourcePlace& place, const Environment& env)
      : file_(std::move(file)), place_(place), env_(&env) {}

  // At another place of the same function.
  [[nodiscard]] std::optional<Variables> elsewhere(sites::SourcePlace place) const;
  [[nodiscard]] std::optional<artifact::Site> find_function_entry() const;
  [[nodiscard]] types::Space space() const {
    return place_.debug_file.empty() ? types::Space::kUser : types::Space::kKernel;
  }
  static std::vector<Variable> variables_in(Dwarf_Die scope, int tag);
  [[nodiscard]] std::vector<Variable> parameters() const;
  [[nodiscard]] std::vector<Variable> visible_locals() const;
  [[nodiscard]] types::Type type_of(const Variable& variable) const;
  [[nodiscard]] Argument finished(Argument argument, const Variable& variable) const;
  [[nodiscard]] Argument read(const Variable& variable) const;
  [[nodiscard]] bool is_declared(const Variable& variable) const;
  [[nodiscard]] Argument as_spilled(const Variable& variable) const;
  [[nodiscard]] std::vector<Argument> by_convention(const std::vector<Variable>& all) const;
  [[nodiscard]] GoCall go_call() const;
  [[nodiscard]] std::vector<std::string> readable_names() const;
  void say_where_it_lives(Argument& argument) const;

  std::string file_;
  sites::SourcePlace place_;
  const Environment* env_;
  const host::Binary* binary_ = nullptr;
  host::CodeIndex* index_ = nullptr;
  std::string_view symbol_;
  Dwarf_Die scope_{};
  CodePoint point_;
  // It takes a pass over the function's code, so the places of one function share the answer.
  using KnownEntry = std::optional<std::optional<artifact::Site>>;
  std::shared_ptr<KnownEntry> function_entry_ = std::make_shared<KnownEntry>();
  bool is_in_prologue_ = false;
  int line_ = 0;
};

}  // namespace sonde::providers
