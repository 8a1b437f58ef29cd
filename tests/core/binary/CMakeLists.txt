sdm_add_test(core_binary_test
  SOURCES
    behaviour_test.cc
    growing_test.cc
    read_rules_test.cc
    reference_test.cc
    rogers_test.cc
    state_test.cc
  LIBRARIES sdm_core)
# The references compare billions of bits. The core that they call keeps its sanitizers.
set_source_files_properties(growing_test.cc reference_test.cc PROPERTIES
  COMPILE_OPTIONS "-O2;-ftree-vectorize;-fno-sanitize=all")
