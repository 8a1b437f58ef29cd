# find_package(sdm) gives sdm::client. find_package(sdm COMPONENTS core) gives sdm::core, which
# needs neither gRPC nor a server.
include(CMakeFindDependencyMacro)

if(NOT sdm_FIND_COMPONENTS)
  set(sdm_FIND_COMPONENTS client)
endif()

find_dependency(Threads)
find_dependency(absl)
include(${CMAKE_CURRENT_LIST_DIR}/sdm-common.cmake)

foreach(sdm_component IN LISTS sdm_FIND_COMPONENTS)
  if(NOT EXISTS ${CMAKE_CURRENT_LIST_DIR}/sdm-${sdm_component}.cmake)
    set(sdm_FOUND FALSE)
    set(sdm_NOT_FOUND_MESSAGE "sdm has no installed component '${sdm_component}'")
    return()
  elseif(sdm_component STREQUAL "core")
    find_dependency(hwy)
  elseif(sdm_component STREQUAL "client")
    find_dependency(Protobuf)
    find_dependency(PkgConfig)
    pkg_check_modules(GRPC REQUIRED QUIET IMPORTED_TARGET grpc++)
  endif()
  include(${CMAKE_CURRENT_LIST_DIR}/sdm-${sdm_component}.cmake)
endforeach()
