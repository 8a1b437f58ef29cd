find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(OpenSSL REQUIRED COMPONENTS Crypto SSL)
find_package(spdlog REQUIRED)
find_package(SQLite3 REQUIRED)
pkg_check_modules(XXHASH REQUIRED IMPORTED_TARGET libxxhash)
find_package(Protobuf REQUIRED)  # Its targets are not global.

sdm_add_messages(sdm_stored_proto ${PROJECT_SOURCE_DIR}/proto
  internal/binary.proto internal/continuous.proto internal/snapshot.proto internal/table.proto)
target_link_libraries(sdm_stored_proto PUBLIC sdm_proto)

# Everything but the network, so that tests and fuzzers can link it without gRPC.
add_library(sdm_server STATIC)
target_link_libraries(sdm_server
  PUBLIC sdm_core sdm_stored_proto absl::cleanup
  PRIVATE nlohmann_json::nlohmann_json OpenSSL::Crypto PkgConfig::XXHASH spdlog::spdlog SQLite::SQLite3)
target_compile_definitions(sdm_server PUBLIC SDM_VERSION="${PROJECT_VERSION}")
sdm_precompile(sdm_server <filesystem> <thread> <google/protobuf/message.h>)

add_subdirectory(access)
add_subdirectory(admin)
add_subdirectory(binary)
add_subdirectory(cluster)
add_subdirectory(continuous)
add_subdirectory(memory)
add_subdirectory(metrics)
add_subdirectory(migration)
add_subdirectory(process)
add_subdirectory(rows)
add_subdirectory(rpc)
add_subdirectory(storage)
add_subdirectory(table)

add_executable(sdm-server kinds.cc main.cc process/options.cc rpc/grpc_call.cc rpc/grpc_server.cc)
target_link_libraries(sdm-server PRIVATE sdm_cluster CLI11::CLI11 OpenSSL::SSL PkgConfig::GRPC)
