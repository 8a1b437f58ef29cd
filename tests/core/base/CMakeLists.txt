sdm_add_test(core_base_test SOURCES base_test.cc LIBRARIES sdm_core)
