find_package(Threads REQUIRED GLOBAL)
sonde_stage(runtime sonde_artifact sonde_host sonde_output sonde_symbols Threads::Threads)

set_source_files_properties(control/servers.cpp PROPERTIES COMPILE_DEFINITIONS SONDE_WITH_CONTROL=$<BOOL:${SONDE_WITH_CONTROL}>)
if(NOT SONDE_WITH_CONTROL)
  get_target_property(sources sonde_runtime SOURCES)
  list(FILTER sources EXCLUDE REGEX "/(control|metrics|http)_[^/]*$")
  set_target_properties(sonde_runtime PROPERTIES SOURCES "${sources}")
endif()
