target_sources(sdm_server PRIVATE admin_routes.cc)
