sonde_stage(ast sonde_base)
