sonde_stage(arch sonde_base)
