file(GLOB fuzz_sources CONFIGURE_DEPENDS *.cc)
list(APPEND fuzz_sources ../cpp/support/codec_fixtures.cc)
add_library(fuzz_targets OBJECT ${fuzz_sources})
target_include_directories(fuzz_targets PRIVATE ../cpp)
target_compile_definitions(fuzz_targets PRIVATE "VECTORS=\"${PROJECT_SOURCE_DIR}/tests/vectors/\"")

if(NOT TAILRACE_SANITIZER STREQUAL address)
  # Compiled all the same, for the linters.
  target_compile_options(fuzz_targets PRIVATE -O0 ${CHECKSUM_OPTIONS})
  target_link_libraries(fuzz_targets PRIVATE engine)
  return()
endif()

# The parsers, and what they call.
set(patterns
  api/result_stream checkpoint/job_folder checkpoint/record_log connector/bad_rows core/*
  expression/* files/partition_path files/read/split hologres/codec/* hologres/columns
  hologres/split maxcompute/codec/* maxcompute/partition_spec maxcompute/read/split maxcompute/types
  postgres/client/* postgres/codec/* postgres/read_options postgres/scan/key_ranges
  postgres/scan/scan_query postgres/split postgres/sql postgres/stream/change_decoder
  postgres/stream/preflight postgres/stream/seen_rows postgres/stream/unchanged_values
  postgres/stream/visibility postgres/table postgres/table_read state/keyed_state)
list(TRANSFORM patterns REPLACE ".+" "${PROJECT_SOURCE_DIR}/src/\\0.cc")
file(GLOB_RECURSE parser_sources CONFIGURE_DEPENDS ${patterns})

# They are compiled once, and the engine takes them from here.
get_target_property(engine_libraries engine LINK_LIBRARIES)
add_library(parsers OBJECT ${parser_sources})
target_include_directories(parsers PUBLIC $<TARGET_PROPERTY:engine,INCLUDE_DIRECTORIES>)
target_link_libraries(parsers PUBLIC ${engine_libraries})
target_compile_options(parsers PUBLIC -O1 -fsanitize=fuzzer-no-link)
target_precompile_headers(parsers PRIVATE ${COMMON_HEADERS})
set_source_files_properties(${parser_sources} TARGET_DIRECTORY engine PROPERTIES HEADER_FILE_ONLY ON)
target_link_libraries(engine PUBLIC "$<FILTER:$<TARGET_OBJECTS:parsers>,EXCLUDE,pch$>")

target_link_libraries(fuzz_targets PUBLIC parsers)
target_precompile_headers(fuzz_targets REUSE_FROM parsers)
add_executable(fuzz)
target_link_libraries(fuzz PRIVATE fuzz_targets parsers)
target_link_options(fuzz PRIVATE -fsanitize=fuzzer)
