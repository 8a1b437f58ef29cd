target_sources(sdm_server PRIVATE version_1.cc)
