find_package(PkgConfig REQUIRED)
pkg_check_modules(TRACEEVENT REQUIRED IMPORTED_TARGET libtraceevent)
find_package(ZLIB REQUIRED)

sonde_stage(output sonde_artifact sonde_base PkgConfig::TRACEEVENT ZLIB::ZLIB)
