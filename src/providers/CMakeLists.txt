find_library(IBERTY_ARCHIVE libiberty.a REQUIRED)
sonde_stage(providers sonde_artifact sonde_host sonde_types ${IBERTY_ARCHIVE})
