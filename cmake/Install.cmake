include(CMakePackageConfigHelpers)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/sporadic)

install(TARGETS sporadic sporadic_program EXPORT sporadic)
install(DIRECTORY include/ TYPE INCLUDE)
install(FILES LICENSE README.md docs/graph.schema.json TYPE DOC)
# No dependency shows in a public header, so the exported targets are the whole package.
install(EXPORT sporadic NAMESPACE sporadic:: FILE sporadicConfig.cmake DESTINATION ${package_folder})

# As the soname, which has the major and the minor version.
write_basic_package_version_file(sporadicConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/sporadicConfigVersion.cmake DESTINATION ${package_folder})

cmake_path(RELATIVE_PATH CMAKE_INSTALL_FULL_INCLUDEDIR BASE_DIRECTORY ${CMAKE_INSTALL_FULL_LIBDIR}
           OUTPUT_VARIABLE headers_from_library)
configure_file(${CMAKE_CURRENT_LIST_DIR}/sporadic.pc.in sporadic.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/sporadic.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
