# The component `library`: all that a C++ program needs, in a folder that can be moved.

include(CMakePackageConfigHelpers)

set(licence_folder share/licenses/tailrace)

# Ships the licence and notice of a Python distribution whose code ends up in our binaries.
function(install_licences_of distribution)
  execute_process(
    COMMAND "${Python_EXECUTABLE}" "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/find_licences.py"
            "${distribution}"
    OUTPUT_VARIABLE licences OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  install(FILES ${licences} DESTINATION "${licence_folder}/${distribution}")
endfunction()

block()
  set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME library)
  set(version_file "${PROJECT_BINARY_DIR}/tailraceConfigVersion.cmake")
  write_basic_package_version_file("${version_file}" COMPATIBILITY SameMinorVersion)

  install(TARGETS tailrace EXPORT tailrace LIBRARY DESTINATION lib)
  install(FILES ${CARRIED_LIBRARIES} DESTINATION lib)
  install(DIRECTORY include/ DESTINATION include)
  install(EXPORT tailrace NAMESPACE tailrace:: FILE tailraceConfig.cmake
          DESTINATION lib/cmake/tailrace)
  install(FILES "${version_file}" DESTINATION lib/cmake/tailrace)
  install(FILES LICENSE NOTICE DESTINATION "${licence_folder}")
  install_licences_of(pyarrow)
endblock()
