sonde_unit_tests(base sonde_base)
