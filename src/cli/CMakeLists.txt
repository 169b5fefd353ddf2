# What both programs share. It must not depend on the compiler, or sonde-run would.
add_library(sonde_cli STATIC arguments.cpp flags.cpp notify.cpp out_of_memory.cpp outputs.cpp run.cpp signals.cpp tool.cpp usage.cpp)
target_link_libraries(sonde_cli PUBLIC sonde_runtime)
sonde_compile_together(sonde_cli)
set_source_files_properties(tool.cpp PROPERTIES COMPILE_DEFINITIONS SONDE_VERSION="${PROJECT_VERSION}")

add_executable(sonde-run sonde_run.cpp contents.cpp)
target_link_libraries(sonde-run PRIVATE sonde_cli)
if(SONDE_STATIC)
  add_subdirectory(static)
endif()

if(SONDE_WITH_CONTROL)
  add_executable(sondectl sondectl.cpp)
  target_link_libraries(sondectl PRIVATE sonde_base)
  target_compile_definitions(sondectl PRIVATE SONDE_VERSION="${PROJECT_VERSION}")
endif()

if(TARGET sonde_sema)
  add_library(sonde_compiler STATIC compile.cpp)
  target_link_libraries(sonde_compiler PUBLIC sonde_ast sonde_sema sonde_codegen)

  add_executable(sonde sonde.cpp formatting.cpp help.cpp listing.cpp script.cpp)
  target_link_libraries(sonde PRIVATE sonde_cli sonde_compiler sonde_providers)
  sonde_compile_together(sonde)
  execute_process(COMMAND ${LLVM_CONFIG} --version OUTPUT_VARIABLE llvm_version OUTPUT_STRIP_TRAILING_WHITESPACE)
  set_property(SOURCE listing.cpp PROPERTY COMPILE_DEFINITIONS SONDE_LLVM_VERSION="${llvm_version}"
               SONDE_HAS_CONTROL="$<IF:$<BOOL:${SONDE_WITH_CONTROL}>,yes,no>")
  # As a PIE, it would begin by relocating LLVM's tables, which touches megabytes of them.
  target_link_options(sonde PRIVATE -no-pie)
endif()
