# Only libclang's header is needed here: the library is loaded when a script has C in it.
find_path(CLANG_INCLUDE_DIR clang-c/Index.h HINTS /usr/lib/llvm-19/include CMAKE_FIND_ROOT_PATH_BOTH REQUIRED)
sonde_stage(types sonde_base sonde_host ${CMAKE_DL_LIBS})
target_include_directories(sonde_types SYSTEM PRIVATE ${CLANG_INCLUDE_DIR})
