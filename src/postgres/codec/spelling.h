#pragma once

#include <string>
#include <string_view>

#include "tailrace/data_type.h"
#include "tailrace/value.h"

namespace tailrace::postgres {

/// A value of `type` that is not NULL, as PostgreSQL would write it in the time zone UTC.
std::string Spell(const Value& value, const DataType& type, char delimiter = ',');

/// In double quotes, with backslashes before those and before backslashes: the form of an array's
/// element, and of a field in the CSV that we send.
void AppendQuoted(std::string_view text, std::string& out);

}  // namespace tailrace::postgres
