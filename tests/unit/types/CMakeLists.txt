sonde_unit_tests(types sonde_types sonde_test_support)

# The same program in each dialect of DWARF.
foreach(variant "gcc5;g++;-gdwarf-5" "gcc2;g++;-gdwarf-2;-gstrict-dwarf" "units;g++;-gdwarf-4;-fdebug-types-section"
                "clang;clang++-19;-g")
  list(POP_FRONT variant name)
  set(source ${CMAKE_CURRENT_SOURCE_DIR}/data/shapes.cc)
  add_custom_command(OUTPUT shapes-${name} DEPENDS ${source} COMMAND ${variant} ${source} -o shapes-${name})
  target_sources(types_tests PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/shapes-${name})
endforeach()
target_compile_definitions(types_tests PRIVATE SHAPES="${CMAKE_CURRENT_BINARY_DIR}/shapes-")
