#pragma once

#include <cstddef>
#include <cstdint>
#include <exception>
#include <span>
#include <string>
#include <string_view>

namespace tailrace::postgres {

/// How the server spells a value; the numbers are the protocol's.
enum class Format : uint8_t { kText = 0, kBinary = 1 };

/// One value as the server sent it. It borrows from the buffer that it arrived in.
struct Cell {
  static constexpr int32_t kNull = -1;
  /// Not sent: an unchanged large value, or a column outside the key of a delete.
  static constexpr int32_t kAbsent = -2;

  static Cell Of(std::string_view bytes) {
    return {bytes.data(), static_cast<int32_t>(bytes.size())};
  }

  bool has_value() const { return size >= 0; }
  std::string_view bytes() const { return {data, static_cast<size_t>(size)}; }

  const char* data = nullptr;
  int32_t size = kNull;
};

/// One column of cells that are laid out row by row.
class CellColumn {
 public:
  CellColumn(const Cell* first, size_t stride, int64_t size)
      : first_(first), stride_(stride), size_(size) {}

  int64_t size() const { return size_; }
  const Cell& operator[](int64_t row) const { return first_[row * stride_]; }

 private:
  const Cell* first_;
  size_t stride_;
  int64_t size_;
};

/// Why a value cannot be represented.
struct Misfit {
  /// Completes "The column holds ...".
  const char* what;
  /// True if the column's own type could represent it.
  bool declared_too_narrow = false;
};

/// Thrown by a codec, which does not know the column.
struct BadValue : std::exception {
  explicit BadValue(Misfit why) : misfit(why) {}
  const char* what() const noexcept override { return misfit.what; }

  Misfit misfit;
};

[[noreturn, gnu::cold]] inline void Refuse(Misfit why) { throw BadValue(why); }

}  // namespace tailrace::postgres
