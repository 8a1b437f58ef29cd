target_sources(sdm_core PRIVATE
  column_ranges.cc
  open_recordings.cc
  score.cc
  sequence_config.cc
  sequence_memory.cc)
