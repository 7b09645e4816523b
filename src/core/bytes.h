#pragma once

#include <bit>
#include <concepts>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

namespace tailrace {

static_assert(std::endian::native == std::endian::little);

template <std::integral T>
T SwapBytes(T value) {
  if constexpr (sizeof(T) == 2) return static_cast<T>(__builtin_bswap16(value));
  if constexpr (sizeof(T) == 4) return static_cast<T>(__builtin_bswap32(value));
  if constexpr (sizeof(T) == 8) return static_cast<T>(__builtin_bswap64(value));
  return value;
}

/// From any address, aligned or not.
template <typename T>
T Load(const void* bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof(T));
  return value;
}

template <std::integral T>
T LoadBigEndian(const char* bytes) {
  return SwapBytes(Load<T>(bytes));
}

template <std::integral T>
void AppendBigEndian(std::string& bytes, T value) {
  value = SwapBytes(value);
  bytes.append(reinterpret_cast<const char*>(&value), sizeof(T));
}

/// Appends `part` after its 32-bit length.
inline void AppendSized(std::string& bytes, std::string_view part) {
  AppendBigEndian(bytes, static_cast<uint32_t>(part.size()));
  bytes += part;
}

[[noreturn]] void FailMalformed(std::string_view what);

/// Reads big-endian fields from a message, and throws rather than read past its end.
class ByteReader {
 public:
  explicit ByteReader(std::string_view bytes) : rest_(bytes) {}

  std::string_view rest() const { return rest_; }

  std::string_view Take(size_t size) {
    if (size > rest_.size()) FailMalformed("a message that ends too soon");
    const std::string_view taken(rest_.data(), size);
    rest_.remove_prefix(size);
    return taken;
  }

  template <std::integral T>
  T Read() {
    return LoadBigEndian<T>(Take(sizeof(T)).data());
  }

  std::string_view ReadSized() { return Take(Read<uint32_t>()); }

  /// Text up to a NUL, which is consumed too.
  std::string_view ReadString() {
    const std::string_view text = Take(rest_.find('\0'));
    rest_.remove_prefix(1);
    return text;
  }

 private:
  std::string_view rest_;
};

}  // namespace tailrace
