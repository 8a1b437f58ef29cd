set(sources
  encoding/dictionary.cc
  encoding/encoder.cc
  encoding/labels.cc
  encoding/scale.cc
  encoding/terms.cc
  explain.cc
  learning/bins.cc
  learning/blend.cc
  learning/boosted_trees.cc
  learning/breeder.cc
  learning/error_margin.cc
  learning/gradient_rule.cc
  learning/kernels.cc
  learning/learner.cc
  learning/learner_state.cc
  learning/locations.cc
  learning/mixer.cc
  learning/neighbours.cc
  learning/recent_errors.cc
  learning/rogers_rule.cc
  learning/row_sample.cc
  learning/sample_kernels.cc
  learning/sample_model.cc
  learning/tree.cc
  learning/word_weights.cc
  remembered_rows.cc
  table_memory.cc
  types/batch.cc
  types/config.cc
  types/score.cc)
target_sources(sdm_core PRIVATE ${sources})

# The learner's plain loops need the vectoriser, which GCC all but turns off at -O2, and inlining
# within a file, which -fPIC turns off.
set_source_files_properties(${sources} TARGET_DIRECTORY sdm_core
  PROPERTIES COMPILE_OPTIONS "$<$<CONFIG:Release>:-O3>;-fno-semantic-interposition")
