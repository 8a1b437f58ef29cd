# The client's value types, which need no gRPC.
add_library(sdm_client_types INTERFACE)
target_include_directories(sdm_client_types INTERFACE
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_link_libraries(sdm_client_types INTERFACE sdm_common)

add_library(sdm_client STATIC
  src/admin.cc
  src/binary_memory.cc
  src/connection.cc
  src/continuous_memory.cc
  src/kept_reads.cc
  src/memory_handle.cc
  src/rows.cc
  src/sequence_memory.cc
  src/servers.cc
  src/table_memory.cc
  src/load.cc)
target_link_libraries(sdm_client PUBLIC sdm_client_types sdm_proto absl::function_ref absl::time
  PRIVATE PkgConfig::GRPC)

if(SDM_BUILD_PROGRAMS)
  add_subdirectory(cli)
endif()
if(SDM_BUILD_TESTS)
  add_subdirectory(examples)
endif()
