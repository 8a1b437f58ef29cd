target_sources(sdm_server PRIVATE
  budget.cc
  catalogue.cc
  hosted_memory.cc
  local_memory.cc
  local_registry.cc
  registry.cc
  request_window.cc
  snapshot.cc
  snapshotter.cc)
