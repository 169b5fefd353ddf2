# Only bcc's archive will do: its shared library needs LLVM.
find_library(BCC_ARCHIVE libbcc.a REQUIRED)
find_library(IBERTY_ARCHIVE libiberty.a REQUIRED)
sonde_stage(symbols sonde_base sonde_host ${BCC_ARCHIVE} ${IBERTY_ARCHIVE} dw elf)
