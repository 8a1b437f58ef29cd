target_sources(sdm_server PRIVATE metrics.cc)
find_package(prometheus-cpp REQUIRED)
target_link_libraries(sdm_server PRIVATE prometheus-cpp::core prometheus-cpp::pull)
