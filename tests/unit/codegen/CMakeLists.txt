sonde_unit_tests(codegen sonde_codegen bpf)
