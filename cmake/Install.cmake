# `cmake --install` leaves the headers, the library, the command and the package `lanewise`.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/lanewise)

install(DIRECTORY include/lanewise TYPE INCLUDE)
install(TARGETS lanewise EXPORT lanewise INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(EXPORT lanewise NAMESPACE lanewise:: FILE lanewise-targets.cmake
  DESTINATION ${package_folder})
if(TARGET lanewise_command)
  install(TARGETS lanewise_command)
endif()

write_basic_package_version_file(lanewise-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/lanewise-config.cmake ${PROJECT_BINARY_DIR}/lanewise-config-version.cmake
  DESTINATION ${package_folder})
