target_sources(sdm_server PRIVATE admission.cc routes.cc)
