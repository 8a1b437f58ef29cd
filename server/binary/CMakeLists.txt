target_sources(sdm_server PRIVATE
  binary_creation.cc
  binary_messages.cc
  binary_model.cc
  binary_routes.cc
  fixed_model.cc
  growing_model.cc)
