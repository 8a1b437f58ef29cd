sdm_add_test(server_test SOURCES call_ram_test.cc server_test.cc LIBRARIES sdm_server)

set(hosting_tests hosting/local_memory_test.cc hosting/replicas_test.cc hosting/snapshots_test.cc)
sdm_add_test(hosting_test SOURCES ${hosting_tests} LIBRARIES sdm_cluster sdm_cluster_proto)
target_compile_options(hosting_test PRIVATE -O0)
set_tests_properties(hosting_test PROPERTIES TIMEOUT 300)  # A deadlock must end too.
sdm_precompile(hosting_test <filesystem> <thread> <google/protobuf/message.h> <gtest/gtest.h>)

# The concurrent code and its tests once more, with assertions and ThreadSanitizer. These objects
# take the place of the libraries' own, and the rest is linked as it is, which keeps the build short.
find_package(SQLite3 REQUIRED)
set(server ${PROJECT_SOURCE_DIR}/server)
file(GLOB concurrent_sources CONFIGURE_DEPENDS
  ${PROJECT_SOURCE_DIR}/core/base/thread_pool.cc
  ${server}/cluster/etcd/etcd_log.cc
  ${server}/cluster/etcd/store.cc
  ${server}/cluster/replicas/*.cc
  ${server}/memory/*.cc
  ${server}/rpc/byte_semaphore.cc
  ${server}/storage/chunks.cc
  ${server}/storage/sqlite_log.cc)
add_executable(tsan_test EXCLUDE_FROM_ALL
  ${concurrent_sources} ${hosting_tests} call_ram_test.cc ../core/base/base_test.cc)
target_link_libraries(tsan_test PRIVATE
  sdm_cluster sdm_cluster_proto SQLite::SQLite3 GTest::gmock GTest::gtest_main)
target_compile_options(tsan_test PRIVATE -fsanitize=thread -UNDEBUG -O0 -g1)
target_link_options(tsan_test PRIVATE -fsanitize=thread)
set_target_properties(tsan_test PROPERTIES EXPORT_COMPILE_COMMANDS OFF)  # The linter has them once.
sdm_precompile(tsan_test <filesystem> <thread> <google/protobuf/message.h> <gtest/gtest.h>)
