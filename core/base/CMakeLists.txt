target_sources(sdm_core PRIVATE
  instruction_set.cc
  page_buffer.cc
  state_io.cc
  thread_pool.cc)
