add_executable(read_tailrace clients/read_tailrace.cc)
target_link_libraries(read_tailrace PRIVATE tailrace)

add_executable(keyed_tailrace clients/keyed_tailrace.cc)
target_include_directories(keyed_tailrace SYSTEM PRIVATE "${ARROW_HEADERS}")
target_link_libraries(keyed_tailrace PRIVATE tailrace)

add_executable(engine_tailrace clients/engine_tailrace.cc)
target_include_directories(engine_tailrace SYSTEM PRIVATE "${ARROW_HEADERS}")
target_link_libraries(engine_tailrace PRIVATE tailrace)

add_executable(pipeline_tailrace clients/pipeline_tailrace.cc)
target_link_libraries(pipeline_tailrace PRIVATE tailrace)

# The decoders are not part of the library's interface.
add_executable(replay_tailrace clients/replay_tailrace.cc)
target_link_libraries(replay_tailrace PRIVATE engine)
