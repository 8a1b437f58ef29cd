sdm_add_test(server_test SOURCES server_test.cc LIBRARIES sdm_server)
