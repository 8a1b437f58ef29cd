target_sources(sdm_server PRIVATE continuous_kind.cc continuous_messages.cc sequence_kind.cc)
