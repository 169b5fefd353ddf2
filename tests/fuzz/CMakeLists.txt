# fuzzer(NAME LIBRARY...): NAME.cpp as the libFuzzer program fuzz_NAME. Other builds only compile it.
function(fuzzer name)
  if(SONDE_FUZZ)
    add_executable(fuzz_${name} ${name}.cpp)
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  else()
    add_library(fuzz_${name} OBJECT ${name}.cpp)
  endif()
  target_link_libraries(fuzz_${name} PRIVATE ${ARGN})
endfunction()

fuzzer(script sonde_ast)
fuzzer(values sonde_artifact)
fuzzer(output sonde_output)
