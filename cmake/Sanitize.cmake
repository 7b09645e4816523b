# Compiles all that follows under the sanitizer that TAILRACE_SANITIZER names. It needs Clang.
# The flags favour a quick build: only the parsers are optimised, by tests/fuzz.

if(TAILRACE_SANITIZER STREQUAL address)
  # The check of vptrs needs the type information of Arrow's classes, which its libraries hide.
  set(sanitizer_options -fsanitize=address,undefined -fno-sanitize=vptr -fno-sanitize-recover=all)
elseif(TAILRACE_SANITIZER STREQUAL thread)
  set(sanitizer_options -fsanitize=thread)
else()
  message(FATAL_ERROR "TAILRACE_SANITIZER is '${TAILRACE_SANITIZER}'. Use 'address' or 'thread'.")
endif()

set(CMAKE_CXX_FLAGS_RELEASE "")
add_compile_options(${sanitizer_options} -gline-tables-only -ffunction-sections -fdata-sections)
add_compile_options(-Wno-deprecated-declarations)  # Blames us for what libstdc++ 12 uses.
add_compile_definitions(_GLIBCXX_ASSERTIONS)
# LLD lets unused code call what is not linked, so a program needs only the sources that it runs.
add_link_options(${sanitizer_options} -fuse-ld=lld LINKER:--gc-sections)

# Precompiled headers halve the time. All files must then be for one processor.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  add_compile_options(-msse4.2)
endif()
add_compile_options("SHELL:-Xclang -fno-pch-timestamp")
if(CCACHE)
  list(INSERT CMAKE_CXX_COMPILER_LAUNCHER 0 env CCACHE_SLOPPINESS=pch_defines,time_macros)
endif()
set(COMMON_HEADERS
  <absl/container/flat_hash_map.h> <arrow/array.h> <arrow/builder.h> <arrow/compute/api.h>
  <arrow/record_batch.h> <fmt/format.h> <nlohmann/json.hpp> <algorithm> <chrono>
  <condition_variable> <deque> <filesystem> <future> <map> <set> <span> <stop_token> <thread>)
