find_package(PkgConfig REQUIRED)
pkg_check_modules(HOST_LIBRARIES REQUIRED IMPORTED_TARGET GLOBAL libbpf libelf libdw libtraceevent zlib)
find_library(IBERTY_ARCHIVE libiberty.a REQUIRED)
sonde_stage(host sonde_artifact PkgConfig::HOST_LIBRARIES ${IBERTY_ARCHIVE} ${CMAKE_DL_LIBS})
