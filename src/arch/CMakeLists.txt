sonde_stage(arch sonde_base)

set(other_architecture arm64)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "aarch64")
  set(other_architecture x86_64)
endif()
get_target_property(sources sonde_arch SOURCES)
list(FILTER sources EXCLUDE REGEX "/arch/${other_architecture}/[^/]*$")
set_target_properties(sonde_arch PROPERTIES SOURCES "${sources}")
