find_package(JNI REQUIRED COMPONENTS JVM)

add_library(tailrace_flink MODULE arguments.cc bridge.cc java.cc)
target_link_libraries(tailrace_flink PRIVATE tailrace JNI::JNI nlohmann_json::nlohmann_json)
# Only for the structures of Arrow's C interface.
target_include_directories(tailrace_flink SYSTEM PRIVATE "${ARROW_HEADERS}")
# Unlike a RUNPATH, an RPATH also finds what the carried libraries need in their turn.
target_link_options(tailrace_flink PRIVATE "LINKER:--disable-new-dtags" "LINKER:-z,nodelete")
set_target_properties(tailrace_flink PROPERTIES INSTALL_RPATH "$ORIGIN")

# The component `flink`: what the jar carries besides the component `library`. Only the C and C++
# runtimes and zlib, which every JVM loads too, come from the machine that runs it.
install(TARGETS tailrace_flink RUNTIME_DEPENDENCY_SET flink_needs
        LIBRARY DESTINATION lib COMPONENT flink EXCLUDE_FROM_ALL)
install(RUNTIME_DEPENDENCY_SET flink_needs
        PRE_EXCLUDE_REGEXES "^(ld-linux.*|lib(c|m|dl|rt|pthread|resolv|gcc_s|stdc\\+\\+|z))\\.so"
                            "^libtailrace_arrow"
        LIBRARY DESTINATION system COMPONENT flink EXCLUDE_FROM_ALL)
