find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(OpenSSL REQUIRED COMPONENTS Crypto SSL)
find_package(spdlog REQUIRED)
find_package(SQLite3 REQUIRED)
pkg_check_modules(XXHASH REQUIRED IMPORTED_TARGET libxxhash)
find_library(SDM_UTF8PROC utf8proc REQUIRED)
# Not prometheus-cpp's own endpoint: Debian builds its web server without IPv6.
pkg_check_modules(METRICS REQUIRED IMPORTED_TARGET GLOBAL libmicrohttpd prometheus-cpp-core)
find_package(Protobuf REQUIRED)  # Its targets are not global.

sdm_add_messages(sdm_stored_proto ${PROJECT_SOURCE_DIR}/proto
  internal/binary.proto internal/continuous.proto internal/snapshot.proto internal/table.proto)
target_link_libraries(sdm_stored_proto PUBLIC sdm_proto)

# Everything but the network, so that tests and fuzzers can link it without gRPC.
add_library(sdm_server STATIC
  binary/binary_creation.cc
  binary/binary_messages.cc
  binary/binary_model.cc
  binary/binary_routes.cc
  binary/fixed_model.cc
  binary/growing_model.cc
  continuous/continuous_kind.cc
  continuous/real_kinds.cc
  continuous/sequence_kind.cc
  memory/budget.cc
  memory/catalogue.cc
  memory/hosted_memory.cc
  memory/local_memory.cc
  memory/local_registry.cc
  memory/registry.cc
  memory/request_window.cc
  memory/snapshot.cc
  memory/snapshotter.cc
  metrics.cc
  migration/version_1.cc
  migration/version_1_table.cc
  process/logging.cc
  process/resources.cc
  rows/calendar.cc
  rows/cells.cc
  rows/clock.cc
  rows/columns.cc
  rows/dates.cc
  rows/key_columns.cc
  rows/numbers.cc
  rows/recordings.cc
  rows/row_routes.cc
  rows/sequence_reader.cc
  rows/survey.cc
  rows/table_reader.cc
  rows/table_schema.cc
  rows/timeline.cc
  rows/words.cc
  storage/checksum.cc
  storage/chunks.cc
  storage/data_directory.cc
  storage/file.cc
  storage/frames.cc
  storage/sqlite_log.cc
  storage/stored_message.cc
  table/table_model.cc
  table/table_routes.cc)
target_link_libraries(sdm_server
  PUBLIC sdm_core sdm_stored_proto absl::cleanup
  PRIVATE nlohmann_json::nlohmann_json OpenSSL::Crypto PkgConfig::METRICS PkgConfig::XXHASH
    spdlog::spdlog SQLite::SQLite3 ${SDM_UTF8PROC})
target_compile_definitions(sdm_server PUBLIC SDM_VERSION="${PROJECT_VERSION}")
sdm_precompile(sdm_server <filesystem> <thread> <google/protobuf/message.h>)

add_subdirectory(cluster)
add_subdirectory(rpc)

add_executable(sdm-server main.cc process/options.cc rpc/grpc_call.cc rpc/grpc_server.cc)
target_link_libraries(sdm-server PRIVATE sdm_cluster CLI11::CLI11 OpenSSL::SSL PkgConfig::GRPC)
