target_sources(sdm_core PRIVATE
  continuous_memory.cc
  kernels/real_kernels.cc
  paper_model.cc
  types/config.cc
  types/real_rows.cc)

add_subdirectory(forecast)
add_subdirectory(linear)
add_subdirectory(sequence)
