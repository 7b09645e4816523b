# Takes Arrow from the pinned pyarrow wheel, and makes a private copy that can share a process with
# any other Arrow. Defines the target `carried_arrow`, `CARRIED_LIBRARIES` and `ARROW_HEADERS`.
#
# New file names keep the loader from taking the user's Arrow for ours. New symbol names keep it
# from binding ours to one in the global scope, as when a C++ program links both. Our code is
# compiled with the namespace `arrow` renamed to match; a file that includes Parquet's headers also
# needs `PARQUET_DEFINITIONS`.

find_program(PATCHELF patchelf HINTS "${PYTHON_SCRIPTS_DIR}" REQUIRED)
execute_process(
  COMMAND "${Python_EXECUTABLE}" -c
          "import importlib.util as u; print(u.find_spec('pyarrow').submodule_search_locations[0])"
  OUTPUT_VARIABLE PYARROW_DIR OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)

file(GLOB arrow_core "${PYARROW_DIR}/libarrow.so.*")
file(GLOB arrow_compute "${PYARROW_DIR}/libarrow_compute.so.*")
file(GLOB arrow_parquet "${PYARROW_DIR}/libparquet.so.*")
cmake_path(GET arrow_core FILENAME arrow_soname)

set(carried_core "${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/libtailrace_arrow.so")
set(carried_compute "${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/libtailrace_arrow_compute.so")
set(carried_parquet "${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/libtailrace_arrow_parquet.so")
set(CARRIED_LIBRARIES "${carried_core}" "${carried_compute}" "${carried_parquet}")
set(renames "${CMAKE_CURRENT_BINARY_DIR}/arrow_symbols.txt")

add_custom_command(
  OUTPUT "${carried_core}" "${carried_compute}"
  DEPENDS "${arrow_core}" "${arrow_compute}" "${CMAKE_CURRENT_LIST_DIR}/rename_symbols.py"
  COMMAND "${Python_EXECUTABLE}" "${CMAKE_CURRENT_LIST_DIR}/rename_symbols.py" "${CMAKE_NM}"
          "${renames}" "${arrow_core}" "${arrow_compute}"
  COMMAND "${CMAKE_COMMAND}" -E copy "${arrow_core}" "${carried_core}"
  COMMAND "${CMAKE_COMMAND}" -E copy "${arrow_compute}" "${carried_compute}"
  COMMAND "${PATCHELF}" --rename-dynamic-symbols "${renames}" "${carried_core}" "${carried_compute}"
  COMMAND "${PATCHELF}" --set-soname libtailrace_arrow.so "${carried_core}"
  COMMAND "${PATCHELF}" --set-soname libtailrace_arrow_compute.so
          --replace-needed "${arrow_soname}" libtailrace_arrow.so "${carried_compute}"
  COMMENT "Making a private copy of ${arrow_soname}"
  VERBATIM)

# A map of its own, or Arrow would look in Parquet for what both take from the C++ library.
set(parquet_renames "${CMAKE_CURRENT_BINARY_DIR}/parquet_symbols.txt")
add_custom_command(
  OUTPUT "${carried_parquet}"
  DEPENDS "${arrow_core}" "${arrow_parquet}" "${CMAKE_CURRENT_LIST_DIR}/rename_symbols.py"
  COMMAND "${Python_EXECUTABLE}" "${CMAKE_CURRENT_LIST_DIR}/rename_symbols.py" "${CMAKE_NM}"
          "${parquet_renames}" "${arrow_core}" "${arrow_parquet}"
  COMMAND "${CMAKE_COMMAND}" -E copy "${arrow_parquet}" "${carried_parquet}"
  COMMAND "${PATCHELF}" --rename-dynamic-symbols "${parquet_renames}" "${carried_parquet}"
  COMMAND "${PATCHELF}" --set-soname libtailrace_arrow_parquet.so
          --replace-needed "${arrow_soname}" libtailrace_arrow.so "${carried_parquet}"
  COMMENT "Making a private copy of Arrow's Parquet library"
  VERBATIM)
set(PARQUET_DEFINITIONS parquet=tailrace_parquet)
add_custom_target(carry_arrow DEPENDS ${CARRIED_LIBRARIES})

# pip builds in a new temporary environment each time. A fixed path keeps ccache's keys the same.
set(ARROW_HEADERS "${PROJECT_BINARY_DIR}/arrow_include")
file(CREATE_LINK "${PYARROW_DIR}/include" "${ARROW_HEADERS}" SYMBOLIC)

add_library(carried_arrow INTERFACE)
add_dependencies(carried_arrow carry_arrow)
target_compile_definitions(carried_arrow INTERFACE arrow=tailrace_arrow)
target_include_directories(carried_arrow SYSTEM INTERFACE "${ARROW_HEADERS}")
target_link_libraries(carried_arrow INTERFACE
  "${carried_parquet}" "${carried_compute}" "${carried_core}")
