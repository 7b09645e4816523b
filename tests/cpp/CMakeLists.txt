find_package(GTest REQUIRED CONFIG)

# The tests' own code is not worth optimising; the engine is built as it ships.
add_compile_options(-O0)

add_library(test_support OBJECT support/changes.cc support/codec_fixtures.cc)
target_include_directories(test_support PUBLIC .)
target_link_libraries(test_support PUBLIC engine GTest::gmock_main)

function(add_test_program name)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE engine test_support)
  add_test(NAME ${name} COMMAND ${name} --gtest_brief=1)
  set_tests_properties(${name} PROPERTIES TIMEOUT 600)
endfunction()

add_test_program(unit_tests
  channel_test.cc codec_test.cc core_test.cc job_test.cc plan_test.cc support/fake_source.cc)

# These need a superuser of a server with wal_level = logical, named by the PG* variables.
add_test_program(server_tests
  api_test.cc postgres_source_test.cc source_conformance.cc support/database.cc
  support/driver.cc)
