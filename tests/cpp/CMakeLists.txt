find_package(GTest REQUIRED CONFIG)

# The tests' own code is not worth optimising; the engine is built as it ships.
add_compile_options(-O0)

add_library(test_support OBJECT support/changes.cc support/codec_fixtures.cc support/damage.cc)
target_include_directories(test_support PUBLIC .)
target_link_libraries(test_support PUBLIC engine GTest::gmock_main)

function(add_test_program name)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE engine test_support)
  add_test(NAME ${name} COMMAND ${name} --gtest_brief=1)
  set_tests_properties(${name} PROPERTIES TIMEOUT 600)
endfunction()

add_test_program(unit_tests
  channel_test.cc codec_test.cc core_test.cc datastream_test.cc job_test.cc plan_test.cc
  rows_test.cc state_test.cc udf_test.cc whole_table_cache_test.cc support/fake_source.cc)

add_test_program(checkpoint_tests checkpoint_test.cc stored_bytes_test.cc)

# For the Python tests that crash a job.
add_library(kill_switch MODULE support/kill_switch.cc)

# The vendor's row writer runs first, and leaves its rows in the tests' working directory.
add_test(NAME golden_rows COMMAND sh -c [["$0" "$1" >golden_rows.jsonl]]
  "${Python_EXECUTABLE}" "${PROJECT_SOURCE_DIR}/tests/sandbox/golden_rows.py")
add_test_program(hologres_unit_tests hologres_codec_test.cc hologres_parts_test.cc)
set_tests_properties(golden_rows PROPERTIES FIXTURES_SETUP golden_rows)
set_tests_properties(hologres_unit_tests PROPERTIES FIXTURES_REQUIRED golden_rows)

add_test_program(expression_tests expression_test.cc)

add_test_program(maxcompute_unit_tests maxcompute_codec_test.cc maxcompute_parts_test.cc)
target_compile_definitions(maxcompute_unit_tests PRIVATE
  "VECTORS=\"${PROJECT_SOURCE_DIR}/tests/vectors/maxcompute/\"")
target_compile_options(maxcompute_unit_tests PRIVATE ${CHECKSUM_OPTIONS})

# Their many exceptions fill AddressSanitizer's fake stack, and each call then searches all of it.
set_tests_properties(hologres_unit_tests maxcompute_unit_tests PROPERTIES
  ENVIRONMENT_MODIFICATION ASAN_OPTIONS=path_list_append:detect_stack_use_after_return=0)

add_library(conformance OBJECT source_conformance.cc support/driver.cc)
target_link_libraries(conformance PUBLIC test_support)

add_test_program(files_tests files_test.cc)
target_link_libraries(files_tests PRIVATE conformance)

# These need the servers that scripts/support/with_server.py starts.
add_test_program(server_tests
  api_test.cc hologres_connector_test.cc hologres_source_test.cc hosting_test.cc
  maxcompute_source_test.cc option_effects_test.cc postgres_recovery_test.cc postgres_source_test.cc
  table_conformance.cc support/database.cc support/sql_backend.cc)
target_link_libraries(server_tests PRIVATE conformance)
