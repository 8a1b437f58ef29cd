find_package(GTest REQUIRED)

# sdm_add_test(NAME SOURCES file... LIBRARIES target...) adds one GoogleTest program.
function(sdm_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  add_executable(${name} ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE ${arg_LIBRARIES} GTest::gmock GTest::gtest_main)
  # Optimising the assertion macros any further doubles the build time.
  target_compile_options(${name} PRIVATE -O1)
  add_test(NAME ${name} COMMAND ${name} --gtest_brief=1)
endfunction()

# Another project builds this one. It is named here so that the linter has its flags.
add_library(install_test_source OBJECT EXCLUDE_FROM_ALL install/core.cc)
target_link_libraries(install_test_source PRIVATE sdm_core)

add_subdirectory(benchmarks)
add_subdirectory(core/base)
add_subdirectory(core/binary)
if(SDM_BUILD_SERVICE)
  add_subdirectory(client)
  add_subdirectory(faults)
  add_subdirectory(fuzz)
  add_subdirectory(server)
endif()
add_subdirectory(core/continuous)
add_subdirectory(core/table)
