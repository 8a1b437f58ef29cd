find_package(hwy REQUIRED)
find_package(Eigen3 REQUIRED NO_MODULE)

add_library(sdm_core STATIC)
target_link_libraries(sdm_core
  PUBLIC sdm_common absl::btree absl::fixed_array absl::flat_hash_map absl::flat_hash_set absl::hash absl::function_ref absl::time Threads::Threads
  PRIVATE hwy::hwy)
# Headers alone, so that a user of the installed library does not need Eigen.
target_include_directories(sdm_core SYSTEM PRIVATE
  $<TARGET_PROPERTY:Eigen3::Eigen,INTERFACE_INCLUDE_DIRECTORIES>)
sdm_precompile(sdm_core)
if(SDM_SANITIZE)
  target_compile_options(sdm_core PRIVATE -O2)
endif()

add_subdirectory(base)
add_subdirectory(binary)
add_subdirectory(continuous)
add_subdirectory(table)

# GCC 12 crashes on Arm's vector header if it follows a precompiled one.
get_target_property(kernels sdm_core SOURCES)
list(FILTER kernels INCLUDE REGEX "kernels|instruction_set")
set_source_files_properties(${kernels} PROPERTIES SKIP_PRECOMPILE_HEADERS ON)
