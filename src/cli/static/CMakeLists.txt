# Makes sonde-run one file that needs nothing of the machine, and small enough to copy there quickly.

target_sources(sonde-run PRIVATE libraries.cpp)
foreach(name capstone microhttpd lzma bz2)
  find_library(${name}_archive lib${name}.a REQUIRED)
  target_link_libraries(sonde-run PRIVATE ${${name}_archive})
endforeach()
target_link_options(sonde-run PRIVATE -static -s LINKER:--icf=all,-O2,--wrap=dlopen,--wrap=dlsym,--wrap=dlerror)

# leave_out(ARCHIVE PATTERN): the functions of that pattern, which the archive calls, do nothing.
function(leave_out archive pattern)
  execute_process(COMMAND ${CMAKE_NM} --undefined-only --format=just-symbols ${archive} OUTPUT_VARIABLE called ERROR_QUIET)
  string(REPLACE "\n" ";" called "${called}")
  list(FILTER called INCLUDE REGEX "^(${pattern})$")
  list(REMOVE_DUPLICATES called)
  list(TRANSFORM called REPLACE ".+" "LINKER:--defsym=\\0=sonde_left_out")
  target_link_options(sonde-run PRIVATE ${called})
endfunction()

# The metrics are served without TLS.
leave_out(${microhttpd_archive} "gnutls_.*")
# Only the lengths of x86 instructions are wanted: not their text, nor other processors.
leave_out(${capstone_archive} "[A-WY-Z].*_(global_init|option)|XCore_(global_init|option)")
leave_out(${capstone_archive} "X86_(.*_printInst|get_insn_id|.*_name|reg_access)|x86_map_sib_.*|regsize_map_.*")
find_library(dw_archive libdw.a REQUIRED)
leave_out(${dw_archive} ".*_disasm")
# Of bcc, only the reader of USDT notes is used.
leave_out(${BCC_ARCHIVE} "bcc_procutils_.*|bcc_mapping_.*")
