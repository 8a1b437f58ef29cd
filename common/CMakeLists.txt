# The few headers that the core, the server and the client share.
add_library(sdm_common INTERFACE)
target_include_directories(sdm_common INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)
target_compile_features(sdm_common INTERFACE cxx_std_20)
target_link_libraries(sdm_common INTERFACE absl::status absl::statusor absl::strings absl::str_format)
