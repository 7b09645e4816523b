find_package(JNI REQUIRED COMPONENTS JVM)

add_library(tailrace_flink MODULE arguments.cc bridge.cc java.cc)
target_link_libraries(tailrace_flink PRIVATE tailrace JNI::JNI nlohmann_json::nlohmann_json)
# Only for the structures of Arrow's C interface.
target_include_directories(tailrace_flink SYSTEM PRIVATE "${ARROW_HEADERS}")
# Unlike a RUNPATH, an RPATH also finds what the carried libraries need in their turn.
target_link_options(tailrace_flink PRIVATE "LINKER:--disable-new-dtags" "LINKER:-z,nodelete")
set_target_properties(tailrace_flink PROPERTIES INSTALL_RPATH "$ORIGIN")

install(TARGETS tailrace_flink LIBRARY DESTINATION lib COMPONENT flink EXCLUDE_FROM_ALL)
