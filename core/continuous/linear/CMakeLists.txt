target_sources(sdm_core PRIVATE
  address_index.cc
  column_scales.cc
  free_run.cc
  global_map.cc
  linear_model.cc
  local_fit.cc
  location_table.cc
  online_ridge.cc
  ridge_solver.cc
  usual_ranges.cc)
