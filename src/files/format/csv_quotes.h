#pragma once

#include <optional>
#include <string_view>

#include "files/options.h"

namespace tailrace::files {

/// Where the first field opens that goes on after its closing quote. Arrow lets that pass, though
/// it means that the quote was part of the text, or that one left open has swallowed rows.
std::optional<size_t> FindMisquotedField(std::string_view whole_rows, const CsvOptions& csv);

}  // namespace tailrace::files
