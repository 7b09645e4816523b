# The tests build these against an installed library. Compiling them here too gives them the
# project's warnings, and tells clang-tidy how to read them.
find_package(JNI REQUIRED COMPONENTS JVM)

file(GLOB programs CONFIGURE_DEPENDS programs/*.cc "${PROJECT_SOURCE_DIR}/examples/cpp/*.cc")
add_library(outside_programs OBJECT ${programs})
target_include_directories(outside_programs SYSTEM PRIVATE "${ARROW_HEADERS}")
target_link_libraries(outside_programs PRIVATE tailrace JNI::JNI)
