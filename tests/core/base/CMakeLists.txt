find_package(hwy REQUIRED)
sdm_add_test(core_base_test SOURCES base_test.cc instruction_set_test.cc LIBRARIES sdm_core hwy::hwy)

# Two classes of one name in different files would link, and then share their inline functions. A
# file that includes every header fails to compile instead.
file(GLOB_RECURSE headers RELATIVE ${PROJECT_SOURCE_DIR} CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/core/*.h)
list(TRANSFORM headers PREPEND "#include <")
list(JOIN headers ">\n" includes)
file(CONFIGURE OUTPUT all_headers.cc CONTENT "${includes}>\n")
target_sources(core_base_test PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/all_headers.cc)
