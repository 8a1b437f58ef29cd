target_sources(sdm_core PRIVATE
  autoregression.cc
  blend.cc
  column_forecaster.cc
  error_profile.cc
  seasons.cc
  series.cc)
