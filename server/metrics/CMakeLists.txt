target_sources(sdm_server PRIVATE metrics.cc)
# Not prometheus-cpp's own endpoint: Debian builds its web server without IPv6.
pkg_check_modules(METRICS REQUIRED IMPORTED_TARGET GLOBAL libmicrohttpd prometheus-cpp-core)
target_link_libraries(sdm_server PRIVATE PkgConfig::METRICS)
