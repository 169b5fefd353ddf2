sonde_stage(artifact sonde_base)
