#pragma once

#include <cstdint>
#include <cstring>

namespace tailrace {

/// For a value of keyed state that starts with a count, which is not aligned. Gives the new count.
inline int64_t AddToCount(char* value, int64_t change) {
  int64_t count = 0;
  std::memcpy(&count, value, sizeof(count));
  count += change;
  std::memcpy(value, &count, sizeof(count));
  return count;
}

}  // namespace tailrace
