cmake_minimum_required(VERSION 3.25)

# The default compiler is the one that the linters match; CXX overrides it.
if(NOT DEFINED CMAKE_CXX_COMPILER AND NOT DEFINED ENV{CXX})
  find_program(CMAKE_CXX_COMPILER clang++-19 c++)
endif()

project(sonde VERSION 0.1.0 DESCRIPTION "Tracing language for Linux BPF" LANGUAGES C CXX)

option(SONDE_WITH_CONTROL "Build the control socket and the metrics server" ON)
option(SONDE_BUILD_TESTS "Build the tests" ON)
option(SONDE_STATIC "Build only sonde-run, small and with all its libraries inside" OFF)
option(SONDE_UNITY "Compile the sources of a folder together" ON)
option(SONDE_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(SONDE_FUZZ "Build the libFuzzer targets, with the sanitizers" OFF)

include(GNUInstallDirs)
include(cmake/Compiler.cmake)
include(cmake/Stage.cmake)

set(compiler_stages ast types mir providers lower builtins sema codegen)
if(SONDE_STATIC)
  set(compiler_stages)
endif()
foreach(stage base arch artifact host ${compiler_stages} output symbols runtime cli)
  add_subdirectory(src/${stage})
endforeach()

include(cmake/Install.cmake)

if(SONDE_BUILD_TESTS AND NOT SONDE_STATIC)
  enable_testing()
  add_subdirectory(tests)
endif()
