# sonde_compile_together(TARGET): compiles the sources of each folder in a few large units. Most of a compilation
# goes into the standard headers, so this more than halves a build. File-local names must differ within a folder.
function(sonde_compile_together target)
  set(most_in_a_unit 20)
  get_target_property(sources ${target} SOURCES)
  foreach(source ${sources})
    get_filename_component(folder ${source} ABSOLUTE)
    cmake_path(GET folder PARENT_PATH folder)
    cmake_path(GET folder FILENAME folder)
    list(LENGTH members_of_${folder} earlier)
    list(APPEND members_of_${folder} ${source})
    math(EXPR unit "${earlier} / ${most_in_a_unit}")
    set_property(SOURCE ${source} PROPERTY UNITY_GROUP ${folder}_${unit})
  endforeach()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${SONDE_UNITY} UNITY_BUILD_MODE GROUP)
endfunction()

# sonde_stage(NAME [LIBRARY...]): the sources of the current folder as the library sonde_NAME.
function(sonde_stage name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  add_library(sonde_${name} STATIC ${sources})
  target_include_directories(sonde_${name} PUBLIC ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(sonde_${name} PUBLIC ${ARGN})
  sonde_compile_together(sonde_${name})
endfunction()

# sonde_unit_tests(NAME [LIBRARY...]): the sources of the current folder as the program NAME_tests.
function(sonde_unit_tests name)
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  add_executable(${name}_tests ${sources})
  set_target_properties(${name}_tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
  target_include_directories(${name}_tests PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(${name}_tests PRIVATE ${ARGN} GTest::gmock GTest::gtest_main)
  sonde_compile_together(${name}_tests)
  add_dependencies(unit_tests ${name}_tests)
  gtest_discover_tests(${name}_tests DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60
                       WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
                       PROPERTIES LABELS unit TIMEOUT 300)
endfunction()
