find_package(PkgConfig REQUIRED)
pkg_check_modules(HOST_LIBRARIES REQUIRED IMPORTED_TARGET GLOBAL libbpf libelf libdw liblzma libtraceevent zlib)
find_library(IBERTY_ARCHIVE libiberty.a REQUIRED)
# Only bcc's archive will do: its shared library needs LLVM.
find_library(BCC_ARCHIVE libbcc.a REQUIRED)
sonde_stage(host sonde_artifact ${BCC_ARCHIVE} PkgConfig::HOST_LIBRARIES ${IBERTY_ARCHIVE} ${CMAKE_DL_LIBS})
