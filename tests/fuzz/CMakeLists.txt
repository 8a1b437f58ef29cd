# sdm_add_fuzzer(NAME LIBRARY...) builds NAME.cc as a libFuzzer program. Without SDM_BUILD_FUZZERS
# it is only compiled, so that it cannot rot.
function(sdm_add_fuzzer name)
  if(SDM_BUILD_FUZZERS)
    add_executable(${name} ${name}.cc)
    target_link_options(${name} PRIVATE -fsanitize=fuzzer)
  else()
    add_library(${name} OBJECT ${name}.cc)
  endif()
  target_link_libraries(${name} PRIVATE ${ARGN})
endfunction()

sdm_add_fuzzer(bit_text_fuzzer sdm_cli_files)
sdm_add_fuzzer(csv_fuzzer sdm_cli_files)
sdm_add_fuzzer(npy_fuzzer sdm_cli_files)
