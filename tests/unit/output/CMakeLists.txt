sonde_unit_tests(output sonde_output)
