sonde_unit_tests(lower sonde_lower)
