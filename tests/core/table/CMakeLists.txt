sdm_add_test(core_table_test SOURCES behaviour_test.cc kernels_test.cc order_test.cc state_test.cc LIBRARIES sdm_core)
