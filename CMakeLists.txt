cmake_minimum_required(VERSION 3.25)
project(sdm VERSION 0.2.0 DESCRIPTION "Sparse Distributed Memories as a service" LANGUAGES C CXX)

option(SDM_BUILD_SERVICE "Build the client library and the programs, not the core alone" ON)
option(SDM_BUILD_PROGRAMS "Build the server and the CLI, not the libraries alone" ${PROJECT_IS_TOP_LEVEL})
option(SDM_BUILD_FUZZERS "Build the libFuzzer programs; needs Clang" OFF)
option(SDM_BUILD_TESTS "Build the tests and benchmarks" ${PROJECT_IS_TOP_LEVEL})

include(cmake/compiler.cmake)

find_package(Threads REQUIRED)
find_package(absl REQUIRED)

add_subdirectory(common)
add_subdirectory(core)
add_library(sdm::core ALIAS sdm_core)
if(SDM_BUILD_SERVICE)
  add_subdirectory(proto)
  add_subdirectory(client)
  add_library(sdm::client ALIAS sdm_client)
  if(SDM_BUILD_PROGRAMS)
    add_subdirectory(server)
  endif()
endif()

if(PROJECT_IS_TOP_LEVEL)
  include(cmake/install.cmake)
endif()

if(SDM_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
