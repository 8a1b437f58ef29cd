find_library(SDM_LIBCSV csv REQUIRED)
find_library(SDM_UTF8PROC utf8proc REQUIRED)

target_sources(sdm_cli_files PRIVATE
  cell_kinds.cc
  csv_writer.cc
  layout.cc
  record_reader.cc
  row_source.cc
  sample.cc)
target_link_libraries(sdm_cli_files PUBLIC sdm_proto PRIVATE ${SDM_LIBCSV} ${SDM_UTF8PROC})
