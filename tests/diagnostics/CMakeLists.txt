add_executable(diagnose diagnose.cpp)
add_executable(without_perf without_perf.cpp)
set_target_properties(diagnose without_perf PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
target_link_libraries(diagnose PRIVATE sonde_ast sonde_sema sonde_test_support)
add_dependencies(unit_tests diagnose)

set(run ${CMAKE_CURRENT_SOURCE_DIR}/run.py --build ${PROJECT_BINARY_DIR})
file(GLOB goldens CONFIGURE_DEPENDS *.golden)
foreach(golden ${goldens})
  get_filename_component(name ${golden} NAME_WE)
  add_test(NAME diagnostics.${name} COMMAND ${run} ${golden})
  set_tests_properties(diagnostics.${name} PROPERTIES LABELS unit SKIP_RETURN_CODE 77)
endforeach()
set_tests_properties(diagnostics.kernel PROPERTIES LABELS runtime)

add_test(NAME diagnostics.every_tag COMMAND ${run} --tags)
set_tests_properties(diagnostics.every_tag PROPERTIES LABELS unit)

add_custom_target(update_diagnostics COMMAND ${run} --update USES_TERMINAL
                  DEPENDS diagnose without_perf sonde sonde-run)
