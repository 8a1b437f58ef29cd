add_executable(sdm_example_recall recall.cc)
target_link_libraries(sdm_example_recall PRIVATE sdm_client)

add_executable(sdm_example_arm arm.cc)
target_link_libraries(sdm_example_arm PRIVATE sdm_client)
