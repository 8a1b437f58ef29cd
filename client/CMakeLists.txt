# The client's value types, which need no gRPC.
add_library(sdm_client_types INTERFACE)
target_include_directories(sdm_client_types INTERFACE
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_link_libraries(sdm_client_types INTERFACE sdm_common)

add_subdirectory(cli)
