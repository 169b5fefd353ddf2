find_package(fmt REQUIRED GLOBAL)
# Debian has no archive of fmt.
sonde_stage(base $<IF:$<BOOL:${SONDE_STATIC}>,fmt::fmt-header-only,fmt::fmt>)
