find_package(GTest)
if(NOT GTest_FOUND OR NOT TARGET GTest::gmock)
  message(STATUS "GoogleTest or GoogleMock is missing: the tests are not built")
  return()
endif()
include(GoogleTest)

# Optimising the tests would double the time of a build and gain nothing.
string(REPLACE "-O2" "-O0" CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")

add_custom_target(unit_tests)

file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt unit/*/CMakeLists.txt)
# The expected IR and diagnostics name the registers of x86-64, and only there are uprobes moved.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "aarch64")
  list(FILTER suites EXCLUDE REGEX "/tests/(codegen|diagnostics|moves)/CMakeLists.txt$")
endif()
foreach(suite ${suites})
  get_filename_component(folder ${suite} DIRECTORY)
  add_subdirectory(${folder})
endforeach()
