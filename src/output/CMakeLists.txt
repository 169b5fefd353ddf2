find_package(ZLIB REQUIRED)

sonde_stage(output sonde_artifact sonde_base sonde_host ZLIB::ZLIB)
