find_package(PkgConfig REQUIRED)
pkg_check_modules(HOST_LIBRARIES REQUIRED IMPORTED_TARGET GLOBAL libbpf libelf libdw libtraceevent zlib)
sonde_stage(host sonde_base PkgConfig::HOST_LIBRARIES ${CMAKE_DL_LIBS})
