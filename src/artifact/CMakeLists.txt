find_package(ZLIB REQUIRED GLOBAL)
find_path(CEREAL_INCLUDE_DIR cereal/cereal.hpp REQUIRED)
sonde_stage(artifact sonde_arch ZLIB::ZLIB)
