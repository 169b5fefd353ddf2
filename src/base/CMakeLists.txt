find_package(fmt REQUIRED GLOBAL)
sonde_stage(base fmt::fmt)
