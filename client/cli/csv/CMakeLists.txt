find_library(SDM_LIBCSV csv REQUIRED)
find_library(SDM_UTF8PROC utf8proc REQUIRED)

target_sources(sdm_cli_files PRIVATE
  cells.cc
  csv_writer.cc
  dates.cc
  layout.cc
  numbers.cc
  record_reader.cc
  row_source.cc
  sample.cc
  survey.cc
  table_reader.cc)
target_link_libraries(sdm_cli_files PRIVATE ${SDM_LIBCSV} ${SDM_UTF8PROC})
