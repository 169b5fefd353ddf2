sonde_stage(sema sonde_ast sonde_builtins)
