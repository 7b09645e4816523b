#pragma once

#include <string>
#include <string_view>

#include "tailrace/data_type.h"
#include "tailrace/value.h"

namespace tailrace::hologres {

/// A value of `type` that is not NULL, as PostgreSQL would write it in the time zone UTC.
std::string Spell(const Value& value, const DataType& type);

/// From its 16 bytes in a binlog.
std::string SpellTimeWithZone(std::string_view bytes);

/// With spaces, up to `length` characters.
std::string Pad(std::string_view text, int length);

}  // namespace tailrace::hologres
