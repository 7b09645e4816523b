cmake_minimum_required(VERSION 3.25)
project(large_orders LANGUAGES CXX)

find_package(tailrace 0.1 REQUIRED)

add_executable(large_orders large_orders.cc)
target_link_libraries(large_orders PRIVATE tailrace::tailrace)
