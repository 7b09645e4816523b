#pragma once

#include "files/format/spelling.h"

// Values of any type as text, NULL too. The values must outlive their speller.
namespace tailrace::files {

/// `{"id":1,"tags":["a",null]}`
Speller JsonSpellerOf(const arrow::Array& values, Spelling spelling, bool writes_nulls);

/// As Flink prints a row, but without its own kind: `[1, [a, null]]`
Speller RowSpellerOf(const arrow::StructArray& rows);

void AppendJsonString(std::string& json, std::string_view text);

}  // namespace tailrace::files
