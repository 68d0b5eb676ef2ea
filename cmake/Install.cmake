include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/foveal)
install(TARGETS foveal EXPORT foveal-targets)
install(DIRECTORY include/foveal TYPE INCLUDE)
install(EXPORT foveal-targets NAMESPACE foveal:: DESTINATION ${package_dir})

configure_package_config_file(cmake/foveal-config.cmake.in foveal-config.cmake
  INSTALL_DESTINATION ${package_dir})
# Every release keeps the programs of the earlier ones working.
write_basic_package_version_file(foveal-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/foveal-config.cmake
              ${PROJECT_BINARY_DIR}/foveal-config-version.cmake
              cmake/FindDeflate.cmake
        DESTINATION ${package_dir})
