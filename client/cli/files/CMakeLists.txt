# The files that the CLI reads and writes. No gRPC here, so that tests and fuzzers build quickly.
add_library(sdm_cli_files STATIC
  bit_file.cc
  bit_packer.cc
  bit_pictures.cc
  bit_text.cc
  input_file.cc
  list_file.cc
  npy_header.cc
  npy_reader.cc
  npy_writer.cc
  output_file.cc
  printable.cc)
target_link_libraries(sdm_cli_files PUBLIC sdm_client_types)
sdm_precompile(sdm_cli_files <filesystem>)
# Its loops take one element of an array each, and GCC does not vectorise them at -O2.
set_source_files_properties(npy_reader.cc PROPERTIES
  COMPILE_OPTIONS -ftree-vectorize SKIP_PRECOMPILE_HEADERS ON)
