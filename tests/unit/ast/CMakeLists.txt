sonde_unit_tests(ast sonde_ast)
