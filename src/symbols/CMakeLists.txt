sonde_stage(symbols sonde_base sonde_host)
