target_sources(sdm_core PRIVATE
  page_buffer.cc
  state_io.cc
  thread_pool.cc)
