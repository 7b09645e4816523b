#pragma once

#include <string>
#include <string_view>

namespace tailrace::hologres {

/// From its 16 bytes in a binlog.
std::string SpellTimeWithZone(std::string_view bytes);

/// With spaces, up to `length` characters.
std::string Pad(std::string_view text, int length);

}  // namespace tailrace::hologres
