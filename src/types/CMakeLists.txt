sonde_stage(types sonde_base)
