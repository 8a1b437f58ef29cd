target_sources(sdm_server PRIVATE
  budget.cc
  catalogue.cc
  hosted_memory.cc
  registry.cc
  request_window.cc
  snapshot.cc
  snapshotter.cc)
