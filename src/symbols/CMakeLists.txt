# Only bcc's archive will do: its shared library needs LLVM.
find_library(BCC_ARCHIVE libbcc.a REQUIRED)
sonde_stage(symbols sonde_base sonde_host ${BCC_ARCHIVE} dw elf)
