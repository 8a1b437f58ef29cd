sdm_add_test(server_test SOURCES call_ram_test.cc server_test.cc LIBRARIES sdm_server)
