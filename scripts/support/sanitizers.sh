# shellcheck shell=bash
# The environment of a program that was built with a sanitizer. Source it in the project's folder.

# Arrow's own allocator would hide its blocks.
export ARROW_DEFAULT_MEMORY_POOL=system
export ASAN_OPTIONS=handle_abort=1:detect_stack_use_after_return=1
export UBSAN_OPTIONS=print_stacktrace=1
export TSAN_OPTIONS="halt_on_error=1:second_deadlock_stack=1:suppressions='$PWD/scripts/support/races.supp'"
