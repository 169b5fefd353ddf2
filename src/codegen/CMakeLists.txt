# LLVM is linked statically, and only its BPF back end: loading libLLVM.so takes longer than a compilation.
find_program(LLVM_CONFIG llvm-config-19 REQUIRED)
execute_process(COMMAND ${LLVM_CONFIG} --includedir
                OUTPUT_VARIABLE llvm_headers OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
execute_process(COMMAND ${LLVM_CONFIG} --link-static --libfiles bpfcodegen bpfasmparser bitreader linker
                OUTPUT_VARIABLE llvm_archives OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
separate_arguments(llvm_archives)
# Another architecture's packages have the same paths.
list(TRANSFORM llvm_archives PREPEND "${CMAKE_SYSROOT}")
string(PREPEND llvm_headers "${CMAKE_SYSROOT}")

sonde_stage(codegen sonde_mir)
target_include_directories(sonde_codegen SYSTEM PRIVATE ${llvm_headers})
target_link_libraries(sonde_codegen PRIVATE ${llvm_archives} z zstd)
