cmake_minimum_required(VERSION 3.25)
project(tailrace VERSION 0.1.0 LANGUAGES CXX)

option(TAILRACE_PYTHON "Build the Python extension" OFF)
option(TAILRACE_FLINK "Build the native side of the Flink connector" OFF)
option(TAILRACE_TESTS "Build the C++ tests and benchmarks" OFF)
option(TAILRACE_BENCHMARKS "Build the benchmarks' C++ clients" OFF)
set(TAILRACE_SANITIZER "" CACHE STRING "For the tests and fuzzers: 'address' or 'thread'")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers)
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  add_compile_options(-Wno-restrict)  # A false alarm on std::string: GCC bug 105329.
endif()

find_program(CCACHE ccache)
if(CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  # Relative paths let every copy of the source, such as pip's, share one cache.
  set(CMAKE_CXX_COMPILER_LAUNCHER env "CCACHE_BASEDIR=${PROJECT_SOURCE_DIR}" "${CCACHE}")
endif()

if(TAILRACE_SANITIZER)
  include(cmake/Sanitize.cmake)
endif()

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter OPTIONAL_COMPONENTS Development.Module)
cmake_path(GET Python_EXECUTABLE PARENT_PATH PYTHON_SCRIPTS_DIR)
find_package(absl REQUIRED)
find_package(CURL 7.87 REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(PostgreSQL REQUIRED)
find_package(pugixml REQUIRED)
find_package(Threads REQUIRED)
find_library(ISAL isal REQUIRED)
find_library(MICROHTTPD microhttpd REQUIRED)
include(cmake/CarryArrow.cmake)

# The engine's objects, which the tests link directly to reach what the library hides.
file(GLOB_RECURSE engine_sources CONFIGURE_DEPENDS src/*.cc)
add_library(engine OBJECT ${engine_sources})
target_include_directories(engine PUBLIC include src)
target_link_libraries(engine PUBLIC
  carried_arrow absl::flat_hash_map absl::flat_hash_set absl::strings absl::time fmt::fmt nlohmann_json::nlohmann_json
  CURL::libcurl "${ISAL}" "${MICROHTTPD}" OpenSSL::Crypto OpenSSL::SSL PostgreSQL::PostgreSQL
  pugixml::pugixml Threads::Threads)
target_precompile_headers(engine PRIVATE ${COMMON_HEADERS})
file(GLOB parquet_sources src/files/format/parquet_*.cc)
set_source_files_properties(${parquet_sources} PROPERTIES COMPILE_DEFINITIONS ${PARQUET_DEFINITIONS})
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  # For the CRC-32C instruction. Arrow's libraries need SSE 4.2 too.
  set(CHECKSUM_OPTIONS -msse4.2)
  file(GLOB_RECURSE checksum_sources src/maxcompute/*.cc)
  set_source_files_properties(${checksum_sources} PROPERTIES COMPILE_OPTIONS ${CHECKSUM_OPTIONS})
endif()

add_library(tailrace SHARED)
add_library(tailrace::tailrace ALIAS tailrace)
target_link_libraries(tailrace PRIVATE engine)
target_compile_features(tailrace PUBLIC cxx_std_20)
target_include_directories(tailrace PUBLIC
  "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>" "$<INSTALL_INTERFACE:include>")
# Idle connections are closed by a thread that outlives any one user, so never unload the code.
target_link_options(tailrace PRIVATE
  "LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/exports.map" "LINKER:-z,nodelete"
  "LINKER:--as-needed" "LINKER:--no-undefined")
set_target_properties(tailrace PROPERTIES INSTALL_RPATH "$ORIGIN")

include(cmake/InstallLibrary.cmake)

if(TAILRACE_PYTHON)
  add_subdirectory(python)
  install_licences_of(nanobind)
endif()
if(TAILRACE_FLINK OR TAILRACE_TESTS)
  add_subdirectory(flink/native)
endif()
if(TAILRACE_BENCHMARKS OR TAILRACE_TESTS)
  add_subdirectory(benchmarks)
endif()
if(TAILRACE_TESTS)
  enable_testing()
  add_subdirectory(tests/fuzz)
  add_subdirectory(tests/cpp)
  if(NOT TAILRACE_SANITIZER)
    add_subdirectory(tests/packaging)
  endif()
endif()
