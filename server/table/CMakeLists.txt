target_sources(sdm_server PRIVATE table_model.cc table_routes.cc)
