#pragma once

#include <clang-c/Index.h>

#include <string>
#include <type_traits>

#include "base/result.h"

namespace sonde::types {

// clang-format off
#define SONDE_LIBCLANG_FUNCTIONS(F)                                                                      \
  F(createIndex) F(disposeIndex) F(parseTranslationUnit2) F(disposeTranslationUnit)                      \
  F(getTranslationUnitCursor) F(getCString) F(disposeString) F(visitChildren) F(getInclusions)           \
  F(getNumDiagnostics) F(getDiagnostic) F(disposeDiagnostic) F(getDiagnosticSeverity)                    \
  F(getDiagnosticSpelling) F(getDiagnosticLocation) F(getExpansionLocation) F(getFileName)               \
  F(Location_isInSystemHeader) F(getCursorLocation) F(getCursorSpelling) F(getCursorType)                \
  F(getCursorExtent) F(getCursorDefinition) F(getCursorLinkage) F(isCursorDefinition)                    \
  F(isInvalidDeclaration) F(Cursor_isNull) F(Cursor_isAnonymous) F(Cursor_isAnonymousRecordDecl)         \
  F(Cursor_isMacroFunctionLike) F(Cursor_getOffsetOfField) F(Cursor_getNumArguments)                     \
  F(Cursor_getArgument) F(getCursorResultType) F(getFieldDeclBitWidth) F(getEnumDeclIntegerType)         \
  F(getEnumConstantDeclValue) F(getEnumConstantDeclUnsignedValue) F(getTypedefDeclUnderlyingType)        \
  F(getTypeDeclaration) F(getTypeSpelling) F(getCanonicalType) F(getPointeeType)                         \
  F(getArrayElementType) F(getArraySize) F(Type_getNamedType) F(Type_getSizeOf) F(Type_getValueType)     \
  F(Type_visitFields) F(tokenize) F(disposeTokens) F(getTokenKind) F(getTokenSpelling)                   \
  F(getTokenExtent) F(getRangeStart) F(getRangeEnd) F(Cursor_Evaluate) F(EvalResult_getKind)             \
  F(EvalResult_isUnsignedInt) F(EvalResult_getAsLongLong) F(EvalResult_dispose)
// clang-format on

// libclang's functions, without their prefix. Linking the library would cost every script its start-up.
struct Libclang {
#define SONDE_DECLARE_FUNCTION(name) std::add_pointer_t<decltype(clang_##name)> name = nullptr;
  SONDE_LIBCLANG_FUNCTIONS(SONDE_DECLARE_FUNCTION)
#undef SONDE_DECLARE_FUNCTION

  // Disposes of `text`.
  [[nodiscard]] std::string take(CXString text) const;
  [[nodiscard]] std::string name_of(CXCursor cursor) const { return take(getCursorSpelling(cursor)); }

  // The library stays loaded.
  static Result<const Libclang*> load();
};

}  // namespace sonde::types
