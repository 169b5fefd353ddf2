#include "types/catalog.h"

#include <algorithm>
#include <map>
#include <utility>

#include "host/binary/code_index.h"
#include "host/host.h"
#include "types/btf_importer.h"
#include "types/c/bpf_source.h"
#include "types/c/clang_importer.h"
#include "types/c/clang_macros.h"
#include "types/c/kernel_macros.h"
#include "types/c/plain_defines.h"
#include "types/c/script_c.h"
#include "types/c_names.h"
#include "types/dwarf_importer.h"

namespace sonde::types {

struct Catalog::Importers {
  // Each is null if the machine has no such thing. The module "" is vmlinux.
  BtfImporter* module(std::string_view name);
  DwarfImporter* binary(const std::string& path);

  // The first answer of `ask`, in the order that Scope gives.
  template <typename Ask>
  auto in_kernel(std::span<const std::string> preferred, Ask ask)
      -> decltype(ask(std::declval<BtfImporter&>())) {
    const auto among =
        [&](std::span<const std::string> names) -> decltype(ask(std::declval<BtfImporter&>())) {
      for (const std::string& name : names) {
        BtfImporter* importer = module(name);
        if (importer == nullptr) continue;
        if (auto answer = ask(*importer)) return answer;
      }
      return {};
    };
    const std::string vmlinux;
    if (auto answer = among(preferred)) return answer;
    if (auto answer = among({&vmlinux, 1})) return answer;
    return among(host.btf_modules());
  }

  template <typename Ask>
  auto in_script(Ask ask) -> decltype(ask(std::declval<Importer&>())) {
    for (const std::unique_ptr<ClangImporter>& importer : c_files) {
      if (auto answer = ask(*importer)) return answer;
    }
    return {};
  }

  std::vector<Importer*> visible_in(const Scope& scope);

  TypeTable& table;
  host::Host& host;
  std::map<std::string, std::unique_ptr<BtfImporter>, std::less<>> modules;
  std::map<std::string, std::unique_ptr<DwarfImporter>> binaries;
  std::vector<std::unique_ptr<ClangImporter>> c_files;  // the script's definitions, then each .bpf.c
  std::optional<ClangMacros> macros;
  Defines plain_defines;
  bool includes_kernel_headers = false;
  std::map<std::string, std::optional<SuppliedMacro>> supplied_macros;
  std::map<std::string, Function, std::less<>> c_functions;
  std::vector<std::string> bitcode;
};

BtfImporter* Catalog::Importers::module(std::string_view name) {
  if (name == "vmlinux") name = "";
  if (const auto known = modules.find(name); known != modules.end()) return known->second.get();
  BtfImporter* base = name.empty() ? nullptr : module("");
  const btf* types = name.empty() ? host.kernel_btf().value_or(nullptr) : host.module_btf(name);
  std::unique_ptr<BtfImporter>& importer = modules[std::string(name)];
  if (types != nullptr) importer = std::make_unique<BtfImporter>(table, types, base);
  return importer.get();
}

DwarfImporter* Catalog::Importers::binary(const std::string& path) {
  if (path.empty()) return nullptr;
  const auto [known, is_new] = binaries.try_emplace(path);
  if (Dwarf* dwarf = is_new ? host.dwarf(path) : nullptr)
    known->second = std::make_unique<DwarfImporter>(table, dwarf);
  return known->second.get();
}

std::vector<Importer*> Catalog::Importers::visible_in(const Scope& scope) {
  std::vector<Importer*> visible = {binary(scope.binary), module("")};
  for (const std::string& name : scope.modules) visible.push_back(module(name));
  for (const std::unique_ptr<ClangImporter>& importer : c_files) visible.push_back(importer.get());
  std::erase(visible, nullptr);
  return visible;
}

Catalog::Catalog(TypeTable& table, host::Host& host)
    : importers_(new Importers{.table = table, .host = host}) {}

Catalog::~Catalog() = default;

Result<> Catalog::add_c(const CInput& input, const Sources& sources, Diagnostics& diagnostics) {
  Importers& all = *importers_;
  const auto has_btf = [&] { return all.module("") != nullptr; };
  const auto import = [&](std::unique_ptr<ClangUnit> unit) -> ClangImporter& {
    const auto kernel_type = [this](std::string_view name) { return find_kernel_type(name); };
    return *all.c_files.emplace_back(
        std::make_unique<ClangImporter>(all.table, std::move(unit), kernel_type));
  };

  std::vector<std::string_view> definitions(input.definitions.size());
  std::ranges::transform(input.definitions, definitions.begin(),
                         [&](SourceRange range) { return sources.text(range); });
  const bool has_headers = !input.headers.empty() || !input.includes.empty();
  if (std::optional<Defines> plain = has_headers ? std::nullopt : read_plain_defines(definitions, has_btf)) {
    all.plain_defines = *std::move(plain);
  } else {
    ScriptC parsed = TRY(parse_script_c(input, sources, *this, has_btf(), diagnostics));
    all.includes_kernel_headers = parsed.includes_kernel_headers;
    all.macros.emplace(import(std::move(parsed.unit)).unit());
  }

  for (const CInput::File& file : input.sources) {
    BpfSource source = TRY(compile_bpf_source(file, input.include_directories, all.host, diagnostics));
    all.bitcode.push_back(std::move(source.bitcode));
    for (auto& [name, function] : import(std::move(source.unit)).functions()) {
      if (all.c_functions.try_emplace(name, std::move(function)).second) continue;
      diagnostics
          .error("c-error"_tag, file.range, fmt::format("another imported C file defines '{}' too", name))
          .help("rename one of them, or make it static");
      return diagnosed();
    }
  }
  return {};
}

Type Catalog::find_type(std::string_view name, const Scope& scope) {
  Importers& all = *importers_;
  const auto ask = [&](Importer& importer) { return importer.find_type(name); };
  if (const Type type = all.in_script(ask)) return type;
  if (const Type type = fixed_c_type(all.table, name)) return type;
  DwarfImporter* binary = all.binary(scope.binary);
  if (const Type type = binary == nullptr ? nullptr : ask(*binary)) return type;
  if (const Type type = common_kernel_typedef(all.table, name)) return type;
  return all.in_kernel(scope.modules, ask);
}

Type Catalog::find_kernel_type(std::string_view name) {
  if (const Type type = fixed_c_type(table(), name)) return type;
  if (const Type type = common_kernel_typedef(table(), name)) return type;
  return importers_->in_kernel({}, [&](Importer& importer) { return importer.find_type(name); });
}

std::optional<Enumerator> Catalog::find_enumerator(std::string_view name, const Scope& scope) {
  if (const auto found = find_script_enumerator(name)) return found;
  DwarfImporter* binary = importers_->binary(scope.binary);
  if (const auto found = binary == nullptr ? std::nullopt : binary->find_enumerator(name)) return found;
  return importers_->in_kernel(scope.modules,
                               [&](Importer& importer) { return importer.find_enumerator(name); });
}

std::optional<Enumerator> Catalog::find_script_enumerator(std::string_view name) {
  return importers_->in_script([&](Importer& importer) { return importer.find_enumerator(name); });
}

std::optional<std::string> Catalog::find_define(std::string_view name) {
  Importers& all = *importers_;
  std::optional<std::string> body = all.macros ? all.macros->find(name) : std::nullopt;
  if (const auto plain = all.plain_defines.find(name); plain != all.plain_defines.end()) body = plain->second;
  // The C library has `#define X X` for many enumerators, so that #ifdef can see them.
  return body == name ? std::nullopt : body;
}

std::optional<SuppliedMacro> Catalog::supply_macro(std::string_view name) {
  Importers& all = *importers_;
  if (!all.includes_kernel_headers) return std::nullopt;
  const auto [known, is_new] = all.supplied_macros.try_emplace(std::string(name));
  if (is_new) known->second = find_kernel_macro(name);
  return known->second;
}

const Function* Catalog::find_c_function(std::string_view name) {
  const auto found = importers_->c_functions.find(name);
  return found == importers_->c_functions.end() ? nullptr : &found->second;
}

const std::vector<std::string>& Catalog::bitcode() const { return importers_->bitcode; }

std::optional<Function> Catalog::kernel_function(std::string_view name, std::string_view module) {
  const std::string preferred(module);
  return importers_->in_kernel({&preferred, 1},
                               [&](BtfImporter& importer) { return importer.function(name); });
}

std::optional<Function> Catalog::raw_tracepoint(std::string_view name, std::string_view module) {
  const std::string preferred(module);
  return importers_->in_kernel({&preferred, 1},
                               [&](BtfImporter& importer) { return importer.raw_tracepoint(name); });
}

std::optional<Function> Catalog::user_function(const std::string& binary, uint64_t address) {
  DwarfImporter* importer = importers_->binary(binary);
  const std::optional<Dwarf_Die> function =
      importer == nullptr ? std::nullopt : importers_->host.code_index(binary)->function_at(address);
  return function ? std::optional(importer->prototype_of(*function)) : std::nullopt;
}

Type Catalog::type_of(const std::string& binary, Dwarf_Die owner) {
  const Type type = importers_->binary(binary)->type_of(owner);
  return type->adapter.is_text() ? type : defined(type);
}

std::vector<std::string> Catalog::type_names(const Scope& scope) {
  std::vector<std::string> names = built_in_c_names();
  for (Importer* importer : importers_->visible_in(scope)) importer->list_types(names);
  return names;
}

std::vector<std::string> Catalog::constant_names(const Scope& scope) {
  std::vector<std::string> names;
  for (const auto& define : importers_->plain_defines) names.push_back(define.first);
  if (importers_->macros) importers_->macros->list(names);
  for (Importer* importer : importers_->visible_in(scope)) importer->list_constants(names);
  return names;
}

TypeTable& Catalog::table() { return importers_->table; }

}  // namespace sonde::types
