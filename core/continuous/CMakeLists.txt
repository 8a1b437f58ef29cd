target_sources(sdm_core PRIVATE
  config.cc
  continuous_memory.cc
  kernels.cc
  paper_model.cc
  real_rows.cc)

add_subdirectory(linear)
add_subdirectory(sequence)
