#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/bytes.h"
#include "postgres/codec/cell.h"

namespace tailrace::postgres {

struct ArrayShape {
  static constexpr int kMaxDimensions = 6;

  /// Zero for an empty array.
  int dimensions = 0;
  std::array<int32_t, kMaxDimensions> lengths{};
};

/// Gathers the elements of arrays, in order. They borrow from the arrays' bytes, or from this.
class ArrayElements {
 public:
  /// Both throw `BadValue` for an array that does not start at 1, as a list would lose its bounds.
  ArrayShape AppendBinary(std::string_view bytes);
  ArrayShape AppendText(std::string_view text, char delimiter);

  std::span<const Cell> cells() const { return cells_; }
  void Clear();

 private:
  void TakeTextLevel(std::string_view& rest, char delimiter, int level, ArrayShape& shape);
  Cell TakeTextElement(std::string_view& rest, char delimiter);

  std::vector<Cell> cells_;
  std::deque<std::string> unescaped_;
};

/// Reads a value that follows its 32-bit length, as in binary COPY and binary arrays.
inline Cell ReadSizedCell(ByteReader& reader) {
  const auto size = reader.Read<int32_t>();
  return size < 0 ? Cell{} : Cell::Of(reader.Take(size));
}

}  // namespace tailrace::postgres
