target_sources(sdm_server PRIVATE
  admin_routes.cc admission.cc byte_semaphore.cc health.cc listener.cc parsed_size.cc reflection.cc routes.cc
  tokens.cc)

sdm_add_messages(sdm_standard_proto ${PROJECT_SOURCE_DIR}
  server/rpc/health.proto server/rpc/reflection.proto)

# Older clients ask for the same reflection service in the package v1alpha.
set(older server/rpc/reflection_v1alpha.proto)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS reflection.proto)
file(READ reflection.proto reflection)
string(REPLACE "grpc.reflection.v1;" "grpc.reflection.v1alpha;" reflection "${reflection}")
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/${older} CONTENT "${reflection}" @ONLY)
sdm_add_messages(sdm_older_reflection_proto ${PROJECT_BINARY_DIR} ${older})

target_link_libraries(sdm_server PUBLIC sdm_standard_proto PRIVATE sdm_older_reflection_proto)
