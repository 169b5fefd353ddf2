sonde_unit_tests(cli sonde_cli)
