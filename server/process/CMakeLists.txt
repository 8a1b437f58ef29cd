target_sources(sdm_server PRIVATE logging.cc resources.cc)
