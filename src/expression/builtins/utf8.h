#pragma once

#include <cstdint>
#include <string_view>

namespace tailrace {

/// The bytes of the first `count` characters, or of all that there are.
inline std::string_view FirstCharacters(std::string_view text, int64_t count) {
  size_t end = 0;
  for (; end < text.size(); ++end) {
    if ((text[end] & 0xC0) == 0x80) continue;
    if (count <= 0) break;
    --count;
  }
  return text.substr(0, end);
}

inline std::string_view SkipCharacters(std::string_view text, int64_t count) {
  return text.substr(FirstCharacters(text, count).size());
}

}  // namespace tailrace
