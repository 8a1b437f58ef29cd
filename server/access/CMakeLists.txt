target_sources(sdm_server PRIVATE tokens.cc)
