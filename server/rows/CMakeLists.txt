find_library(SDM_UTF8PROC utf8proc REQUIRED)

target_sources(sdm_server PRIVATE
  calendar.cc
  cells.cc
  clock.cc
  columns.cc
  dates.cc
  key_column.cc
  numbers.cc
  recordings.cc
  row_routes.cc
  sequence_reader.cc
  series.cc
  survey.cc
  table_config.cc
  table_reader.cc
  timeline.cc
  words.cc)
target_link_libraries(sdm_server PRIVATE ${SDM_UTF8PROC})
