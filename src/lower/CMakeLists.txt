sonde_stage(lower sonde_mir sonde_providers sonde_types)
