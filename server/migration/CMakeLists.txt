target_sources(sdm_server PRIVATE version_1.cc version_1_table.cc)
