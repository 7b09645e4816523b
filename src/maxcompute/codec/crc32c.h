#pragma once

#include <isa-l/crc.h>

#ifdef __SSE4_2__
#include <nmmintrin.h>
#endif

#include <bit>
#include <cstdint>
#include <cstring>
#include <string_view>

#include "core/bytes.h"

namespace tailrace::maxcompute {

/// CRC-32C by ISA-L. A record feeds it a few bytes at a time, for which a call would cost more than
/// the work, so those go straight to the processor's instruction.
class Crc32c {
 public:
  static uint32_t Of(std::string_view bytes) {
    Crc32c crc;
    crc.AddBytes(bytes);
    return crc.value();
  }

  uint32_t value() const { return ~state_; }

#ifdef __SSE4_2__
  template <typename T>
  void Add(T value) {
    if constexpr (sizeof(T) == 8) {
      state_ = static_cast<uint32_t>(_mm_crc32_u64(state_, std::bit_cast<uint64_t>(value)));
    } else if constexpr (sizeof(T) == 4) {
      state_ = _mm_crc32_u32(state_, std::bit_cast<uint32_t>(value));
    } else {
      state_ = _mm_crc32_u8(state_, std::bit_cast<uint8_t>(value));
    }
  }

  /// May read the 8 bytes that follow.
  void AddPadded(std::string_view bytes) {
    constexpr size_t kWorthACall = 256;
    if (bytes.size() >= kWorthACall) {
      AddBytes(bytes);
      return;
    }
    for (; bytes.size() >= 8; bytes.remove_prefix(8)) Add(Load<uint64_t>(bytes.data()));
    // Leading zeros leave a zero state as it is, so the last 0 to 7 bytes need no branch.
    const size_t bits = bytes.size() * 8;
    const uint64_t tail = (Load<uint64_t>(bytes.data()) ^ state_) << (63 - bits) << 1;
    state_ = static_cast<uint32_t>((uint64_t{state_} >> bits) ^ _mm_crc32_u64(0, tail));
  }
#else
  template <typename T>
  void Add(T value) {
    AddBytes({reinterpret_cast<const char*>(&value), sizeof(T)});
  }

  void AddPadded(std::string_view bytes) { AddBytes(bytes); }
#endif

  void AddBytes(std::string_view bytes) {
    state_ = crc32_iscsi(reinterpret_cast<unsigned char*>(const_cast<char*>(bytes.data())),
                         static_cast<int>(bytes.size()), state_);
  }

 private:
  uint32_t state_ = ~uint32_t{0};
};

}  // namespace tailrace::maxcompute
