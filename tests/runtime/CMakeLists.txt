# Each fixtures/NAME.c or NAME.cpp becomes build/tests/fixtures/NAME, or NAME.so if it is built with -shared.
# A line "// flags: ..." in the file replaces the default flags. GCC builds them, as it builds Debian.
# One with a line "// only for: x86_64" is left out on other processors, and its tests are skipped.
add_custom_target(fixtures ALL)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/tests/fixtures)
file(GLOB fixture_sources CONFIGURE_DEPENDS fixtures/*.c fixtures/*.cpp)
foreach(source ${fixture_sources})
  get_filename_component(name ${source} NAME_WE)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${source})
  file(STRINGS ${source} only REGEX "^// only for: " LIMIT_COUNT 1)
  if(only AND NOT only MATCHES ${CMAKE_SYSTEM_PROCESSOR})
    file(TOUCH ${PROJECT_BINARY_DIR}/tests/fixtures/${name}.unbuilt)
    continue()
  endif()
  file(STRINGS ${source} flags REGEX "^// flags: " LIMIT_COUNT 1)
  if(NOT flags)
    set(flags "-O1 -g -fno-omit-frame-pointer -fno-optimize-sibling-calls -pthread")
  endif()
  string(REPLACE "// flags: " "" flags "${flags}")
  separate_arguments(flags)
  set(output ${PROJECT_BINARY_DIR}/tests/fixtures/${name})
  if("-shared" IN_LIST flags)
    string(APPEND output .so)
  endif()
  set(compiler gcc)
  if(source MATCHES "cpp$")
    set(compiler g++)
  endif()
  if(CMAKE_CROSSCOMPILING)
    set(compiler ${CMAKE_LIBRARY_ARCHITECTURE}-${compiler} -idirafter ${CMAKE_SYSROOT}/usr/include/${CMAKE_LIBRARY_ARCHITECTURE})
  endif()
  # As most distributions for arm64 do.
  if(CMAKE_SYSTEM_PROCESSOR STREQUAL "aarch64")
    list(APPEND flags -mbranch-protection=pac-ret)
  endif()
  add_custom_command(OUTPUT ${output} DEPENDS ${source} COMMAND ${compiler} ${source} -o ${output} ${flags} VERBATIM)
  target_sources(fixtures PRIVATE ${output})
endforeach()

find_library(PCRE2 pcre2-8)
if(NOT PCRE2)
  message(STATUS "PCRE2 is missing: the runtime tests are not built")
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS *.cpp harness/*.cpp)
add_executable(runtime_suite ${sources})
add_dependencies(runtime_suite fixtures)
sonde_compile_together(runtime_suite)
set_target_properties(runtime_suite PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
target_include_directories(runtime_suite PRIVATE . ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(runtime_suite PRIVATE sonde_artifact GTest::gmock ${PCRE2})
set_source_files_properties(harness/machine.cpp PROPERTIES COMPILE_DEFINITIONS
                            "SONDE_SOURCE_DIR=\"${PROJECT_SOURCE_DIR}\";SONDE_BUILD_DIR=\"${PROJECT_BINARY_DIR}\"")
set_property(SOURCE harness/machine.cpp APPEND PROPERTY COMPILE_DEFINITIONS SONDE_IS_CROSS_BUILD=$<BOOL:${CMAKE_CROSSCOMPILING}>)

# ctest lists the tests again only after a link.
file(GLOB cases CONFIGURE_DEPENDS cases/*.cases)
set_property(TARGET runtime_suite PROPERTY LINK_DEPENDS ${cases})
if(CMAKE_CROSSCOMPILING)
  # The guest has no Go, and the Prepare* tests cannot run here.
  foreach(pair goroutines:goroutines requests:go_requests methods:methods)
    string(REGEX MATCH "(.*):(.*)" pair ${pair})
    set(output ${PROJECT_BINARY_DIR}/tests/handover/${CMAKE_MATCH_2})
    set(source ${CMAKE_CURRENT_SOURCE_DIR}/fixtures/${CMAKE_MATCH_1}.go)
    add_custom_command(OUTPUT ${output} DEPENDS ${source} VERBATIM
                       COMMAND env GOARCH=arm64 CGO_ENABLED=0 GOCACHE=${PROJECT_BINARY_DIR}/go go build -o ${output} ${source})
    target_sources(fixtures PRIVATE ${output})
  endforeach()
  set(output ${PROJECT_BINARY_DIR}/tests/handover/library_types)
  add_custom_command(OUTPUT ${output} DEPENDS fixtures/library_types.cc VERBATIM COMMAND ${CMAKE_LIBRARY_ARCHITECTURE}-g++
                     -std=c++20 -O2 -g -o ${output} ${CMAKE_CURRENT_SOURCE_DIR}/fixtures/library_types.cc)
  target_sources(fixtures PRIVATE ${output})
  return()
endif()
gtest_discover_tests(runtime_suite DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 TEST_FILTER "*-Prepare*"
                     PROPERTIES LABELS runtime TIMEOUT 600)

add_test(NAME guest.prepare COMMAND runtime_suite --gtest_filter=Prepare*)
set_tests_properties(guest.prepare PROPERTIES LABELS guest FIXTURES_SETUP handover)

# guest_test(NAME ARGUMENT-OF-scripts/guest...)
function(guest_test name)
  add_test(NAME guest.${name} COMMAND ${PROJECT_SOURCE_DIR}/scripts/guest ${ARGN})
  set_tests_properties(guest.${name} PROPERTIES LABELS guest FIXTURES_REQUIRED handover SKIP_RETURN_CODE 77 TIMEOUT 1900
                       COST 1000)
endfunction()

set(build --build ${PROJECT_BINARY_DIR})
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "aarch64")
  # Debian's 6.1 has no fentry here, and the other guests need the options of a kernel for x86-64.
  guest_test(6.1.cases 6.1 ${build} --quick --tests Cases/*)
  guest_test(6.12.cases 6.12 ${build} --quick --tests Cases/*)
  guest_test(6.12 6.12 ${build} --tests Guest*:Portable*)
  guest_test(counters 6.12 ${build} --exact-counters --tests HardwareCounters.*)
  return()
endif()

guest_test(6.1 6.1 ${build} --tests Guest*:Portable*)
# The test command has an hour. Unwinding is slow to emulate, and runs under 6.12 in the arm64 guest.
guest_test(6.12 6.12 ${build} --quick --tests Guest*:Portable*-PortableUnwinding.*)
foreach(kernel 6.1 6.12)
  guest_test(${kernel}.cases ${kernel} ${build} --quick --tests Cases/*)
  guest_test(${kernel}.preempt ${kernel} ${build} --preempt --tests Exact*)
  add_test(NAME guest.${kernel}.soak COMMAND ${PROJECT_SOURCE_DIR}/scripts/soak ${kernel} 0 ${build})
  set_tests_properties(guest.${kernel}.soak PROPERTIES LABELS guest SKIP_RETURN_CODE 77 TIMEOUT 1900 COST 1000)
endforeach()

# The core suites depend most on the processor and on the kernel's version.
set(of_hooks GuestKernelProbes GuestSpans GuestHooks GuestCgroups GuestCpus PortableUserProbes PortableNamespace
             PortablePreemption)
set(of_return_addresses PortableSpans PortableStacks PortableUnwinding PortableReturns PortablePython PortableWaits)
list(JOIN of_hooks ".*:" of_hooks)
list(JOIN of_return_addresses ".*:" of_return_addresses)

guest_test(arm64 6.12-arm64 --quick --tests ${of_hooks}.*)
guest_test(arm64.signed 6.12-arm64 --tests ${of_return_addresses}.*)
guest_test(arm64.cases 6.12-arm64 --quick --tests Cases/*)
guest_test(arm64.counters 6.12-arm64 --exact-counters --tests HardwareCounters.*)
# That kernel preempts probes, and reports runs that it skips meanwhile, so suites that expect silence are left out.
guest_test(newest newest ${build} --quick --tests ${of_hooks}.*:PortableStacks.*:PortablePython.*)
guest_test(5.10 5.10 ${build} --tests OldKernel.*)
guest_test(large 6.1 ${build} --cpus 96,512 --tests LargeMachine.*)
guest_test(lockdown 6.12 ${build} --tests Lockdown.*)
