sonde_unit_tests(arch sonde_arch)
