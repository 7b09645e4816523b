#include "maxcompute/codec/decimal_text.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <utility>

#include "core/text.h"
#include "tailrace/data_type.h"

namespace tailrace::maxcompute {
namespace {

constexpr int kMaxDigits = DataType::kMaxDecimalPrecision;
constexpr int kDigitsInAWord = 18;

bool IsDigit(char symbol) { return static_cast<unsigned char>(symbol - '0') < 10; }

/// For digits with at most a point among them, few enough that neither they nor the result can
/// overflow.
template <typename Integer>
std::optional<Int128> ParsePlain(std::string_view text, int scale) {
  Integer digits = 0;
  size_t at = 0;
  for (; at < text.size() && IsDigit(text[at]); ++at) digits = (digits * 10) + (text[at] - '0');
  const auto whole_digits = static_cast<int>(at);
  int missing = scale;
  if (at < text.size() && text[at] == '.') {
    for (++at; at < text.size() && IsDigit(text[at]); ++at, --missing) {
      digits = (digits * 10) + (text[at] - '0');
    }
  }
  if (at < text.size() || whole_digits == 0 || missing < 0 || whole_digits + scale > kMaxDigits) {
    return std::nullopt;
  }
  return digits * kPowersOfTen[missing];
}

[[gnu::noinline]] std::optional<Int128> ParseAnyForm(std::string_view text, int scale) {
  auto digits = PlainDecimal(text, scale);
  if (!digits || digits->starts_with('-')) return std::nullopt;
  const size_t point = std::min(digits->find('.'), digits->size() - 1);
  if (std::cmp_not_equal(digits->size() - point - 1, scale)) return std::nullopt;
  std::erase(*digits, '.');
  digits->erase(0, std::min(digits->find_first_not_of('0'), digits->size() - 1));
  if (digits->size() > kMaxDigits) return std::nullopt;
  return ParsePlain<Int128>(*digits, 0);
}

/// Fills `[begin, end)` with the last digits of `value`, and gives the others.
uint64_t WriteDigits(uint64_t value, const char* begin, char* end) {
  for (; end - begin >= 2; value /= 100) {
    const auto pair = static_cast<uint32_t>(value % 100);
    *--end = static_cast<char>('0' + (pair % 10));
    *--end = static_cast<char>('0' + (pair / 10));
  }
  if (end == begin) return value;
  end[-1] = static_cast<char>('0' + (value % 10));
  return value / 10;
}

int CountDigits(uint64_t value) {
  const int estimate = (static_cast<int>(std::bit_width(value)) * 1233) >> 12;  // log10(2)
  return estimate + (Int128{value} >= kPowersOfTen[estimate] ? 1 : 0);
}

__extension__ using Uint128 = unsigned __int128;

char* WriteLong(Uint128 size, int scale, char* out) {
  std::array<char, size_t{3} * kDigitsInAWord> padded{};
  for (char* end = padded.end(); end != padded.begin(); end -= kDigitsInAWord) {
    constexpr auto kWord = static_cast<uint64_t>(kPowersOfTen[kDigitsInAWord]);
    const Uint128 rest = size / kWord;
    WriteDigits(static_cast<uint64_t>(size - (rest * kWord)), end - kDigitsInAWord, end);
    size = rest;
  }
  char* const point = padded.end() - scale;
  out = std::copy(std::find_if(padded.begin(), point - 1, [](char c) { return c != '0'; }), point,
                  out);
  if (scale > 0) *out++ = '.';
  return std::copy(point, padded.end(), out);
}

}  // namespace

std::optional<Int128> ParseDecimal(std::string_view text, int scale) {
  const bool is_negative = text.starts_with('-');
  text.remove_prefix(is_negative ? 1 : 0);
  std::optional<Int128> size;
  if (text.size() <= kDigitsInAWord) {
    size = ParsePlain<int64_t>(text, scale);
  } else if (text.size() <= kMaxDigits) {
    size = ParsePlain<Int128>(text, scale);
  }
  if (!size) size = ParseAnyForm(text, scale);
  if (!size) return std::nullopt;
  return is_negative ? -*size : *size;
}

std::optional<std::string> PlainDecimal(std::string_view text, int scale) {
  constexpr int kMaxExponent = 1000;
  const bool is_negative = text.starts_with('-');
  if (is_negative || text.starts_with('+')) text.remove_prefix(1);
  int64_t exponent = 0;
  if (const size_t mark = text.find_first_of("eE"); mark != std::string_view::npos) {
    const std::string_view power = text.substr(mark + 1);
    exponent = ParseNumber<int>(power.substr(power.starts_with('+') ? 1 : 0)).value_or(INT32_MAX);
    text = text.substr(0, mark);
  }
  std::string digits(text);
  auto point = static_cast<int64_t>(std::min(digits.find('.'), digits.size()));
  digits.erase(point, 1);
  if (digits.empty() || !std::ranges::all_of(digits, IsDigit) ||
      std::abs(exponent) > kMaxExponent) {
    return std::nullopt;
  }

  point += exponent;
  if (point < 1) digits.insert(0, 1 - std::exchange(point, 1), '0');
  const size_t significant = digits.find_last_not_of('0') + 1;
  digits.resize(std::max<size_t>(significant, point + scale), '0');
  if (std::cmp_less(point, digits.size())) digits.insert(point, 1, '.');
  digits.erase(0, std::min<size_t>(digits.find_first_not_of('0'), point - 1));
  return is_negative && significant > 0 ? '-' + digits : digits;
}

char* WriteDecimal(Int128 unscaled, int scale, char* out) {
  *out = '-';
  out += unscaled < 0 ? 1 : 0;
  const auto bits = static_cast<Uint128>(unscaled);
  const Uint128 size = unscaled < 0 ? -bits : bits;
  if (size > INT64_MAX) return WriteLong(size, scale, out);
  const auto digits = static_cast<uint64_t>(size);
  char* const point = out + std::max(1, CountDigits(digits) - scale);
  char* const end = point + 1 + scale;
  *point = '.';
  WriteDigits(WriteDigits(digits, point + 1, end), out, point);
  return scale > 0 ? end : point;
}

}  // namespace tailrace::maxcompute
