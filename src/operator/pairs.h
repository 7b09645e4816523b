#pragma once

#include <cstdint>
#include <vector>

namespace tailrace {

/// For each joined row, its position among the changes at hand, and among the rows that they meet.
/// Either may be `kNoRow`.
struct Pairs {
  void Add(int32_t own_row, int32_t other_row) {
    own.push_back(own_row);
    other.push_back(other_row);
  }

  std::vector<int32_t> own;
  std::vector<int32_t> other;
};

}  // namespace tailrace
