#include "types/c/clang_importer.h"

#include <algorithm>
#include <utility>

#include "types/c/stand_ins.h"
#include "types/c_names.h"

namespace sonde::types {
namespace {

bool is_signed_kind(CXTypeKind kind) {
  return kind == CXType_Char_S || kind == CXType_SChar || kind == CXType_WChar || kind == CXType_Short ||
         kind == CXType_Int || kind == CXType_Long || kind == CXType_LongLong || kind == CXType_Int128;
}

bool is_tag_kind(CXCursorKind kind) {
  return kind == CXCursor_StructDecl || kind == CXCursor_UnionDecl || kind == CXCursor_EnumDecl;
}

}  // namespace

ClangImporter::ClangImporter(TypeTable& table, std::unique_ptr<ClangUnit> unit, KernelTypes kernel_type)
    : table_(table), unit_(std::move(unit)), clang_(unit_->clang()), kernel_type_(std::move(kernel_type)) {
  index(unit_->root());
}

// A definition that Clang found invalid is left out, so that a look-up takes it from BTF instead.
void ClangImporter::index(CXCursor parent) {
  for (const CXCursor& cursor : unit_->children(parent)) {
    if (cursor.kind == CXCursor_EnumConstantDecl) enumerators_.try_emplace(clang_.name_of(cursor), parent);
    const bool is_tag = is_tag_kind(cursor.kind) && clang_.isCursorDefinition(cursor) != 0;
    if ((!is_tag && cursor.kind != CXCursor_TypedefDecl) || clang_.isInvalidDeclaration(cursor) != 0 ||
        is_stand_in(cursor)) {
      continue;
    }
    std::string name = is_tag ? tag_name(cursor) : clang_.name_of(cursor);
    if (!name.empty()) types_.try_emplace(std::move(name), cursor);
    if (is_tag) index(cursor);
  }
}

Type ClangImporter::find_type(std::string_view name) {
  const auto found = types_.find(name);
  return found == types_.end() ? nullptr : import(clang_.getCursorType(found->second));
}

std::optional<Enumerator> ClangImporter::find_enumerator(std::string_view name) {
  const auto found = enumerators_.find(name);
  return found == enumerators_.end() ? std::nullopt : enumerator_of(tagged(found->second), name);
}

void ClangImporter::list_types(std::vector<std::string>& names) {
  for (const auto& entry : types_) names.push_back(entry.first);
}

void ClangImporter::list_constants(std::vector<std::string>& names) {
  for (const auto& entry : enumerators_) names.push_back(entry.first);
}

std::map<std::string, Function> ClangImporter::functions() {
  std::map<std::string, Function> found;
  for (const CXCursor& cursor : unit_->children(unit_->root())) {
    if (cursor.kind != CXCursor_FunctionDecl || clang_.isCursorDefinition(cursor) == 0 ||
        clang_.getCursorLinkage(cursor) != CXLinkage_External) {
      continue;
    }
    Function& function = found[clang_.name_of(cursor)];
    function.result = import(clang_.getCursorResultType(cursor));
    for (int i = 0; i < clang_.Cursor_getNumArguments(cursor); ++i) {
      const CXCursor parameter = clang_.Cursor_getArgument(cursor, i);
      const Type type = import(clang_.getCursorType(parameter));
      function.parameters.push_back({.name = clang_.name_of(parameter),
                                     .type = type->is(Kind::kArray) ? table_.pointer(type->element) : type});
    }
  }
  return found;
}

Type ClangImporter::import(CXType type) {
  switch (type.kind) {
    case CXType_Bool:
      return table_.boolean();
    case CXType_Elaborated:
      return import(clang_.Type_getNamedType(type));
    case CXType_Atomic:
      return import(clang_.Type_getValueType(type));
    case CXType_Typedef:
      return alias(clang_.getTypeDeclaration(type));
    case CXType_Pointer:
      return table_.pointer(import(clang_.getPointeeType(type)));
    case CXType_ConstantArray:
    case CXType_IncompleteArray:
      return array(type);
    case CXType_Record:
    case CXType_Enum:
      return tagged(clang_.getTypeDeclaration(type));
    case CXType_FunctionProto:
    case CXType_FunctionNoProto:
    case CXType_Void:
    case CXType_Invalid:
      return table_.void_type();
    default:
      if (const CXType canonical = clang_.getCanonicalType(type); canonical.kind != type.kind)
        return import(canonical);
      return c_number(table_, size_of(type), is_signed_kind(type.kind));
  }
}

Type ClangImporter::alias(CXCursor declaration) {
  const Type real = is_stand_in(declaration) ? kernel_type_(clang_.name_of(declaration)) : nullptr;
  return real != nullptr ? real : import(clang_.getTypedefDeclUnderlyingType(declaration));
}

Type ClangImporter::array(CXType type) {
  const CXType element = clang_.getArrayElementType(type);
  const CXTypeKind kind = clang_.getCanonicalType(element).kind;
  return table_.array(import(element), static_cast<uint32_t>(std::max(clang_.getArraySize(type), 0LL)),
                      kind == CXType_Char_S || kind == CXType_Char_U || kind == CXType_SChar);
}

Type ClangImporter::tagged(CXCursor declaration) {
  const CXType type = clang_.getCursorType(declaration);
  Type& known = tagged_[type.data[0]];
  if (known != nullptr) return known;

  const std::string name = tag_name(declaration);
  const CXCursor definition = clang_.getCursorDefinition(declaration);
  if (clang_.Cursor_isNull(definition) != 0 || clang_.isInvalidDeclaration(definition) != 0 ||
      is_stand_in(definition)) {
    known = kernel_type_(name);
    if (known == nullptr) known = table_.define({.kind = Kind::kStruct, .name = name, .is_complete = false});
  } else if (size_of(type) == UINT32_MAX) {
    // Offsets have 32 bits, so it is better to know nothing of so large a struct than to misread it.
    known = table_.define({.kind = Kind::kStruct, .name = name, .is_complete = false});
  } else if (definition.kind == CXCursor_EnumDecl) {
    known = enumeration(definition);
  } else {
    known = table_.define(
        {.kind = Kind::kStruct, .size = size_of(type), .name = name, .load_fields = [this, type] {
           return members(type);
         }});
  }
  return known;
}

Type ClangImporter::enumeration(CXCursor definition) {
  const CXType integer = clang_.getCanonicalType(clang_.getEnumDeclIntegerType(definition));
  TypeInfo info{.kind = Kind::kEnum,
                .size = std::clamp(size_of(integer), 1U, 8U),
                .is_signed = is_signed_kind(integer.kind),
                .name = tag_name(definition)};
  for (const CXCursor& child : unit_->children(definition)) {
    if (child.kind != CXCursor_EnumConstantDecl) continue;
    info.enumerators.push_back(
        {.name = clang_.name_of(child),
         .value = info.is_signed ? clang_.getEnumConstantDeclValue(child)
                                 : static_cast<int64_t>(clang_.getEnumConstantDeclUnsignedValue(child))});
  }
  return table_.define(std::move(info));
}

std::vector<Field> ClangImporter::members(CXType type) {
  std::vector<CXCursor> cursors;
  const auto collect = [](CXCursor member, CXClientData list) {
    static_cast<std::vector<CXCursor>*>(list)->push_back(member);
    return CXVisit_Continue;
  };
  clang_.Type_visitFields(type, collect, &cursors);

  std::vector<Field> fields;
  for (const CXCursor& member : cursors) {
    const int64_t position = clang_.Cursor_getOffsetOfField(member);
    if (position < 0) continue;
    const CXType member_type = clang_.getCursorType(member);
    const bool is_anonymous =
        clang_.Cursor_isAnonymousRecordDecl(clang_.getTypeDeclaration(member_type)) != 0;
    add_member(fields, is_anonymous ? "" : clang_.name_of(member), import(member_type),
               static_cast<uint64_t>(position),
               static_cast<uint32_t>(std::max(clang_.getFieldDeclBitWidth(member), 0)));
  }
  return fields;
}

bool ClangImporter::is_stand_in(CXCursor declaration) const {
  return unit_->file_of(declaration) == kStandInFile;
}

// Gives "struct X". A struct without a tag has the name of its typedef, or an empty name.
std::string ClangImporter::tag_name(CXCursor declaration) const {
  if (clang_.Cursor_isAnonymous(declaration) != 0) return "";
  return clang_.take(clang_.getTypeSpelling(clang_.getCursorType(declaration)));
}

uint32_t ClangImporter::size_of(CXType type) const {
  return static_cast<uint32_t>(std::clamp<int64_t>(clang_.Type_getSizeOf(type), 0, UINT32_MAX));
}

}  // namespace sonde::types
