find_library(SDM_UTF8PROC utf8proc REQUIRED)

target_sources(sdm_server PRIVATE
  calendar.cc
  cells.cc
  clock.cc
  columns.cc
  dates.cc
  key_columns.cc
  numbers.cc
  recordings.cc
  row_routes.cc
  sequence_reader.cc
  survey.cc
  table_reader.cc
  table_schema.cc
  timeline.cc
  words.cc)
target_link_libraries(sdm_server PRIVATE ${SDM_UTF8PROC})
