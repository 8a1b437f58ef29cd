target_sources(sdm_server PRIVATE
  checksum.cc
  chunks.cc
  data_directory.cc
  file.cc
  frames.cc
  sqlite_log.cc stored_message.cc)
