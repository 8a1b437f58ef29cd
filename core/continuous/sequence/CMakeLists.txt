target_sources(sdm_core PRIVATE
  column_ranges.cc
  open_recordings.cc
  recent_rows.cc
  rollout.cc
  score.cc
  sequence_config.cc
  sequence_forecasts.cc
  sequence_memory.cc)
