target_sources(sdm_server PRIVATE
  binary_messages.cc
  binary_model.cc
  binary_routes.cc
  binary_steps.cc
  fixed_model.cc
  growing_model.cc)
