target_sources(sdm_server PRIVATE admission.cc reflection.cc routes.cc)

sdm_add_messages(sdm_standard_proto ${PROJECT_SOURCE_DIR}
  server/rpc/health.proto server/rpc/reflection.proto)
target_link_libraries(sdm_server PRIVATE sdm_standard_proto)
