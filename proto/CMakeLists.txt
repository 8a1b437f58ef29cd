find_package(Protobuf REQUIRED GLOBAL)
find_package(PkgConfig REQUIRED)
# gRPC's own CMake package wants the plugins of every language installed.
pkg_check_modules(GRPC REQUIRED IMPORTED_TARGET GLOBAL grpc++)

# sdm_add_messages(TARGET ROOT file...) compiles .proto files, named from ROOT, into a library.
function(sdm_add_messages target root)
  add_library(${target} STATIC)
  foreach(file IN LISTS ARGN)
    string(REGEX REPLACE "proto$" "pb" stem ${PROJECT_BINARY_DIR}/generated/${file})
    add_custom_command(OUTPUT ${stem}.cc ${stem}.h
      COMMAND protobuf::protoc -I ${root} --cpp_out ${PROJECT_BINARY_DIR}/generated ${file}
      DEPENDS ${root}/${file})
    target_sources(${target} PRIVATE ${stem}.cc)
  endforeach()
  target_include_directories(${target} SYSTEM PUBLIC
    $<BUILD_INTERFACE:${PROJECT_BINARY_DIR}/generated>)
  target_link_libraries(${target} PUBLIC protobuf::libprotobuf)
  target_compile_options(${target} PRIVATE ${SDM_COLD_OPTIMIZATION} -w)
endfunction()

file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/generated)
file(GLOB api_files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} sdm/v1/*.proto)
sdm_add_messages(sdm_proto ${CMAKE_CURRENT_SOURCE_DIR} ${api_files})

# The whole API as descriptors, with its comments, for the tests.
list(TRANSFORM api_files PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/ OUTPUT_VARIABLE api_paths)
add_custom_command(OUTPUT ${PROJECT_BINARY_DIR}/sdm.protoset
  COMMAND protobuf::protoc -I ${CMAKE_CURRENT_SOURCE_DIR} --include_imports --include_source_info
          --descriptor_set_out ${PROJECT_BINARY_DIR}/sdm.protoset ${api_files}
  DEPENDS ${api_paths})
add_custom_target(sdm_protoset DEPENDS ${PROJECT_BINARY_DIR}/sdm.protoset)
add_dependencies(sdm_proto sdm_protoset)
