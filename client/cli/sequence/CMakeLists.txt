target_sources(sdm PRIVATE
  column_roles.cc
  forecast_writer.cc
  learn_job.cc
  pace.cc
  real_kinds.cc
  samples.cc
  trajectory_file.cc)
