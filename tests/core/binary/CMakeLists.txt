sdm_add_test(core_binary_test
  SOURCES
    behaviour_test.cc
    reference_test.cc
    rogers_test.cc
    state_test.cc
  LIBRARIES sdm_core)
# The reference compares billions of bits. The core that it calls keeps its sanitizers.
set_source_files_properties(reference_test.cc PROPERTIES
  COMPILE_OPTIONS "-O2;-ftree-vectorize;-fno-sanitize=all")
