target_sources(sdm_server PRIVATE continuous_kind.cc real_kinds.cc sequence_kind.cc)
