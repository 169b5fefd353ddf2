sonde_unit_tests(mir sonde_mir)
