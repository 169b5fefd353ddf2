# What `cmake --install` installs, in two components that CPack turns into two Debian packages.

function(sonde_install_program program component)
  if(NOT TARGET ${program})
    return()
  endif()
  install(TARGETS ${program} COMPONENT ${component})

  set(page ${PROJECT_BINARY_DIR}/man/${program}.8)
  configure_file(man/${program}.8 ${page} @ONLY)
  add_custom_command(OUTPUT ${page}.gz DEPENDS ${page} COMMAND gzip -9nkf ${page})
  add_custom_target(${program}-man ALL DEPENDS ${page}.gz)
  add_dependencies(programs ${program} ${program}-man)
  install(FILES ${page}.gz DESTINATION ${CMAKE_INSTALL_MANDIR}/man8 COMPONENT ${component})

  install(FILES packaging/completion.bash RENAME ${program}
          DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions COMPONENT ${component})
endfunction()

add_custom_target(programs)
sonde_install_program(sonde compiler)
sonde_install_program(sonde-run runtime)
sonde_install_program(sondectl runtime)

install(DIRECTORY tools DESTINATION ${CMAKE_INSTALL_DATADIR}/sonde USE_SOURCE_PERMISSIONS COMPONENT compiler)
install(DIRECTORY docs DESTINATION ${CMAKE_INSTALL_DOCDIR} COMPONENT compiler)
install(FILES README.md DESTINATION ${CMAKE_INSTALL_DOCDIR} COMPONENT compiler OPTIONAL)
if(SONDE_WITH_CONTROL)
  install(FILES packaging/sonde@.service DESTINATION lib/systemd/system COMPONENT runtime)
  install(FILES packaging/daemonset.yaml DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/sonde-runtime/examples
          COMPONENT runtime)
endif()

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The sonde developers <sonde@localhost>" CACHE STRING "Maintainer of the packages")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_COMPRESSION_TYPE zstd)
set(CPACK_DEBIAN_PACKAGE_SECTION admin)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)

# dpkg-shlibdeps finds what is linked. The libraries named here are loaded on first use.
set(loaded_by_both "libcapstone4, libpfm4")
if(SONDE_WITH_CONTROL)
  string(APPEND loaded_by_both ", libmicrohttpd12")
endif()

# Loaded only where DEBUGINFOD_URLS is set.
set(CPACK_DEBIAN_PACKAGE_SUGGESTS libdebuginfod1)

set(CPACK_DEBIAN_COMPILER_PACKAGE_NAME sonde)
set(CPACK_DEBIAN_COMPILER_PACKAGE_DEPENDS "${loaded_by_both}, libclang1-19, libclang-common-19-dev")
set(CPACK_DEBIAN_COMPILER_PACKAGE_RECOMMENDS "sonde-runtime (= ${PROJECT_VERSION}), libc6-dev, clang-19")
set(CPACK_DEBIAN_COMPILER_DESCRIPTION
    "Compiles and runs tracing scripts, bpftrace's among them. Comes with ready-made tools.")

set(CPACK_DEBIAN_RUNTIME_PACKAGE_NAME sonde-runtime)
set(CPACK_DEBIAN_RUNTIME_PACKAGE_DEPENDS "${loaded_by_both}")
set(CPACK_DEBIAN_RUNTIME_DESCRIPTION
    "Runs and controls the bundles that sonde compiles, on machines that have no compiler.")

include(CPack)
