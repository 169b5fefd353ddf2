sonde_stage(builtins sonde_lower)
