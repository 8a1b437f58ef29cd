sdm_add_test(cli_files_test SOURCES bit_files_test.cc csv_test.cc LIBRARIES sdm_cli_files sdm_server)

add_executable(send_cells send_cells.cc)
target_link_libraries(send_cells PRIVATE sdm_client)

add_executable(dump_file dump_file.cc)
target_link_libraries(dump_file PRIVATE sdm_cli_files sdm_server)
add_test(NAME saved_files_test
  COMMAND /usr/bin/python3 ${CMAKE_CURRENT_SOURCE_DIR}/test_saved_files.py $<TARGET_FILE:dump_file>)
