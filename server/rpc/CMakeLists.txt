target_sources(sdm_server PRIVATE admission.cc routes.cc)

sdm_add_messages(sdm_health_proto ${PROJECT_SOURCE_DIR} server/rpc/health.proto)
target_link_libraries(sdm_server PUBLIC sdm_health_proto)
