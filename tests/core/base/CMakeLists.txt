find_package(hwy REQUIRED)
sdm_add_test(core_base_test SOURCES base_test.cc instruction_set_test.cc LIBRARIES sdm_core hwy::hwy)
