# `cmake --install`, and the two Debian packages: sdm (the programs) and libsdm-dev.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(config_dir ${CMAKE_INSTALL_LIBDIR}/cmake/sdm)
set(header_dir ${CMAKE_INSTALL_INCLUDEDIR}/sdm)

# Installs libraries as one importable set, with sdm_NAME becoming sdm::NAME.
function(sdm_install_libraries set)
  foreach(name IN LISTS ARGN)
    set_target_properties(sdm_${name} PROPERTIES EXPORT_NAME ${name})
    install(TARGETS sdm_${name} EXPORT sdm-${set} COMPONENT development
      INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR} ${header_dir})
  endforeach()
  install(EXPORT sdm-${set} NAMESPACE sdm:: DESTINATION ${config_dir} COMPONENT development)
endfunction()

function(sdm_install_headers)
  install(DIRECTORY ${ARGN} DESTINATION ${header_dir} COMPONENT development
    FILES_MATCHING PATTERN "*.h")
endfunction()

sdm_install_libraries(common common)
sdm_install_libraries(core core)
sdm_install_headers(common core)
write_basic_package_version_file(sdm-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/sdm-config.cmake ${PROJECT_BINARY_DIR}/sdm-config-version.cmake
  DESTINATION ${config_dir} COMPONENT development)

if(SDM_BUILD_SERVICE)
  sdm_install_libraries(client client client_types proto)
  sdm_install_headers(client/include/sdm/ ${PROJECT_BINARY_DIR}/generated/sdm/v1)
  install(DIRECTORY proto/sdm/v1 DESTINATION ${CMAKE_INSTALL_DATADIR}/sdm/proto/sdm COMPONENT runtime)
endif()

if(TARGET sdm-server)
  install(TARGETS sdm sdm-server COMPONENT runtime)
  install(FILES deploy/sdm.service DESTINATION lib/systemd/system COMPONENT runtime)
  install(DIRECTORY deploy/monitoring DESTINATION ${CMAKE_INSTALL_DATADIR}/sdm COMPONENT runtime)
  foreach(program sdm sdm-server)
    install(FILES deploy/completion.bash RENAME ${program} COMPONENT runtime
      DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
  endforeach()

  set(CPACK_GENERATOR DEB)
  set(CPACK_PACKAGE_CONTACT "The sdm maintainers")
  set(CPACK_STRIP_FILES ON)
  set(CPACK_DEB_COMPONENT_INSTALL ON)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_RUNTIME_PACKAGE_NAME sdm)
  set(CPACK_DEBIAN_RUNTIME_PACKAGE_SECTION science)
  set(CPACK_DEBIAN_RUNTIME_PACKAGE_SHLIBDEPS ON)
  set(CPACK_DEBIAN_DEVELOPMENT_PACKAGE_NAME libsdm-dev)
  set(CPACK_DEBIAN_DEVELOPMENT_PACKAGE_SECTION libdevel)
  set(CPACK_DEBIAN_DEVELOPMENT_PACKAGE_DEPENDS
    "libabsl-dev, libgrpc++-dev, libhwy-dev, libprotobuf-dev, libssl-dev, pkg-config")
  include(CPack)
endif()
