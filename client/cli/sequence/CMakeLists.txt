target_sources(sdm PRIVATE
  forecast_chart.cc
  forecast_writer.cc
  learn_job.cc
  real_kinds.cc
  trajectory_file.cc)
