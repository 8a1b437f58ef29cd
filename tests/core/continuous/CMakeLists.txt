sdm_add_test(core_continuous_test
  SOURCES continuous_test.cc forecast_test.cc sequence_test.cc
  LIBRARIES sdm_core)
