find_package(benchmark REQUIRED)

add_executable(sdm_benchmarks binary_benchmark.cc model_benchmark.cc)
target_link_libraries(sdm_benchmarks PRIVATE sdm_core benchmark::benchmark GTest::gtest)
