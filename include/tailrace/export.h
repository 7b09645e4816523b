#pragma once

/// Marks the symbols that libtailrace.so exports; all others are hidden.
#define TAILRACE_EXPORT __attribute__((visibility("default")))
