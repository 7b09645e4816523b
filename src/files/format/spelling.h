#pragma once

#include <functional>
#include <string>

#include "core/arrays.h"

// Values as text.
namespace tailrace::files {

enum class Spelling : uint8_t {
  kSql,   ///< "2026-01-02 03:04:00", and bytes in Base64.
  kIso,   ///< The same with a T.
  kJava,  ///< As `toString` gives it: "2026-01-02T03:04", and bytes as "[1, -1]".
};

/// Appends the value of a row.
using Speller = std::function<void(int64_t row, std::string& text)>;

/// For values that are neither NULL nor nested. They must outlive it.
Speller SpellerOf(const arrow::Array& values, Spelling spelling);

/// A column of what `spell` gives, which is NULL where `values` is.
ArrayPtr SpellAll(const arrow::Array& values, const Speller& spell);

/// The ticks in a second of a time or timestamp.
int64_t TicksPerSecond(const arrow::DataType& type);

}  // namespace tailrace::files
