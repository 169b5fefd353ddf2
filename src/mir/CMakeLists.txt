sonde_stage(mir sonde_artifact)
