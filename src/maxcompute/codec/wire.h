#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <string_view>

#include "core/calendar.h"
#include "core/fail.h"
#include "maxcompute/codec/crc32c.h"

// The primitives of the Tunnel's record stream. They are protobuf's, but the stream is not: it
// cannot be parsed without its schema.
namespace tailrace::maxcompute {

// Field numbers that no column has.
constexpr uint32_t kEndOfRecord = 33'553'408;
constexpr uint32_t kEndOfMetrics = 33'554'176;
constexpr uint32_t kRecordCount = 33'554'430;
constexpr uint32_t kStreamChecksum = 33'554'431;

/// The most that one record, or one Arrow message, may hold once it is decompressed.
constexpr size_t kMaxRecordBytes = 256 << 20;

/// Bytes were damaged on their way, so asking again may help.
[[noreturn]] inline void FailDamaged(std::string_view what) {
  Fail(ErrorKind::kConnectionFailed, "The data arrived damaged: {}.", what);
}

inline uint64_t ZigZag(int64_t value) {
  return (static_cast<uint64_t>(value) << 1) ^ static_cast<uint64_t>(value >> 63);
}

inline int64_t UnZigZag(uint64_t value) {
  return static_cast<int64_t>((value >> 1) ^ -(value & 1));
}

/// Moves past at most 10 bytes, all of which must be readable.
inline uint64_t ReadVarint(const char*& at) {
  auto word = Load<uint64_t>(at);
  const uint64_t ends = ~word & 0x8080'8080'8080'8080;
  word &= (ends ^ (ends - 1)) & 0x7F7F'7F7F'7F7F'7F7F;
  word = (word & 0x007F'007F'007F'007F) | ((word & 0x7F00'7F00'7F00'7F00) >> 1);
  word = (word & 0x0000'3FFF'0000'3FFF) | ((word & 0x3FFF'0000'3FFF'0000) >> 2);
  word = (word & 0x0000'0000'0FFF'FFFF) | ((word & 0x0FFF'FFFF'0000'0000) >> 4);
  if (ends != 0) [[likely]] {
    at += (std::countr_zero(ends) / 8) + 1;
    return word;
  }
  const uint64_t ninth = Load<uint8_t>(at + 8);
  const uint64_t has_tenth = ninth >> 7;
  word |= ((ninth & 0x7F) << 56) | ((Load<uint8_t>(at + 9) & has_tenth) << 63);
  at += 9 + has_tenth;
  return word;
}

/// The same, and faster for a number that is nearly always below 128.
inline uint64_t ReadSmallVarint(const char*& at) {
  if (const auto byte = Load<uint8_t>(at); byte < 0x80) [[likely]] {
    ++at;
    return byte;
  }
  return ReadVarint(at);
}

/// Needs room for 10 bytes, and gives the end.
inline char* WriteVarint(uint64_t value, char* out) {
  uint64_t word = (value & 0x0FFF'FFFF) | ((value << 4) & 0x0FFF'FFFF'0000'0000);
  word = (word & 0x0000'3FFF'0000'3FFF) | ((word << 2) & 0x3FFF'0000'3FFF'0000);
  word = (word & 0x007F'007F'007F'007F) | ((word << 1) & 0x7F00'7F00'7F00'7F00);
  constexpr uint64_t kGoesOn = 0x8080'8080'8080'8080;
  if (value >> 56 == 0) [[likely]] {
    const auto last = static_cast<int>(std::bit_width(word | 1) / 8);
    word |= kGoesOn & ((uint64_t{1} << (8 * last)) - 1);
    std::memcpy(out, &word, sizeof(word));
    return out + last + 1;
  }
  word |= kGoesOn;
  std::memcpy(out, &word, sizeof(word));
  out[8] = static_cast<char>(value >> 56);
  out[9] = 1;
  return out + 9 + (value >> 63);
}

}  // namespace tailrace::maxcompute
