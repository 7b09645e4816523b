cmake_minimum_required(VERSION 3.25)
project(tailrace_examples LANGUAGES CXX)

find_package(tailrace 0.1 REQUIRED)

foreach(example large_orders source dimension sink)
  add_executable(${example} ${example}.cc)
  target_link_libraries(${example} PRIVATE tailrace::tailrace)
endforeach()
