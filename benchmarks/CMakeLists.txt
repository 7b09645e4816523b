add_executable(read_tailrace clients/read_tailrace.cc)
target_link_libraries(read_tailrace PRIVATE tailrace)

# The decoders are not part of the library's interface.
add_executable(replay_tailrace clients/replay_tailrace.cc)
target_link_libraries(replay_tailrace PRIVATE engine)
