#include "files/format/spelling.h"

#include <absl/strings/escaping.h>
#include <arrow/array.h>
#include <arrow/array/builder_binary.h>

#include <array>
#include <chrono>
#include <cmath>

#include "core/arrow_bridge.h"
#include "core/calendar.h"

namespace tailrace::files {
namespace {

using arrow::Type;

constexpr int64_t kSecondsPerDay = 86'400;

template <typename... Args>
void AppendChars(std::string& text, Args... number) {
  std::array<char, 32> digits{};
  text.append(digits.data(), std::to_chars(digits.begin(), digits.end(), number...).ptr);
}

template <size_t Width>
void AppendPadded(std::string& text, char before, int64_t number) {
  std::array<char, Width + 1> digits{before};
  for (size_t i = Width; i > 0; --i, number /= 10)
    digits[i] = static_cast<char>('0' + (number % 10));
  text.append(digits.data() + (before == 0 ? 1 : 0), digits.data() + digits.size());
}

/// As Java does, so that a whole number still reads as a float.
template <typename Float>
void AppendFloat(std::string& text, Float number) {
  if (!std::isfinite(number)) {
    if (number < 0) text += '-';
    text += std::isnan(number) ? "NaN" : "Infinity";
    return;
  }
  const size_t start = text.size();
  const bool is_plain = number == 0 || (std::abs(number) >= Float(1e-3) && std::abs(number) < 1e7);
  AppendChars(text, number, is_plain ? std::chars_format::fixed : std::chars_format::scientific);
  int exponent = 0;
  if (!is_plain) {
    const size_t mark = text.rfind('e');
    exponent = std::stoi(text.substr(mark + 1));
    text.resize(mark);
  }
  if (text.find('.', start) == std::string::npos) text += ".0";
  if (!is_plain) AppendChars(text += 'E', exponent);
}

void AppendDate(std::string& text, int64_t days) {
  constexpr int64_t kYear0 = -719'528;
  constexpr int64_t kYear10000 = 2'932'897;
  if (days < kYear0 || days >= kYear10000) {
    text += Format(Date{static_cast<int32_t>(days)});
    return;
  }
  const std::chrono::year_month_day date{std::chrono::sys_days(std::chrono::days(days))};
  AppendPadded<4>(text, 0, static_cast<int>(date.year()));
  AppendPadded<2>(text, '-', static_cast<unsigned>(date.month()));
  AppendPadded<2>(text, '-', static_cast<unsigned>(date.day()));
}

struct ClockFace {
  void Append(std::string& text, int64_t ticks) const {
    const int64_t seconds = ticks / ticks_per_second;
    const int64_t nanos = ticks % ticks_per_second * (kNanosPerSecond / ticks_per_second);
    AppendPadded<2>(text, 0, seconds / 3600);
    AppendPadded<2>(text, ':', seconds / 60 % 60);
    if (nanos == 0 && seconds % 60 == 0 && omits_zero_seconds) return;
    AppendPadded<2>(text, ':', seconds % 60);
    if (nanos == 0) return;
    AppendPadded<9>(text, '.', nanos);
    while (text.ends_with(trimmed_zeros)) text.resize(text.size() - trimmed_zeros.size());
  }

  int64_t ticks_per_second;
  bool omits_zero_seconds;
  std::string_view trimmed_zeros;
};

template <typename Number, typename Append>
Speller Each(const arrow::Array& values, Append append) {
  return [numbers = values.data()->GetValues<Number>(1), append](int64_t row, std::string& text) {
    append(text, numbers[row]);
  };
}

Speller TimeSpeller(const arrow::Array& values, Spelling spelling) {
  const arrow::DataType& type = *values.type();
  const bool is_java = spelling == Spelling::kJava;
  const bool is_instant = type.id() == Type::TIMESTAMP &&
                          !static_cast<const arrow::TimestampType&>(type).timezone().empty();
  const ClockFace clock{TicksPerSecond(type), is_java && !is_instant, is_java ? "000" : "0"};
  const auto time = [=](std::string& text, int64_t ticks) { clock.Append(text, ticks); };
  if (type.id() == Type::TIME32) return Each<int32_t>(values, time);
  if (type.id() == Type::TIME64) return Each<int64_t>(values, time);
  return Each<int64_t>(values, [=](std::string& text, int64_t ticks) {
    const int64_t per_day = kSecondsPerDay * clock.ticks_per_second;
    const int64_t rest = ticks % per_day;
    AppendDate(text, (ticks / per_day) - (rest < 0 ? 1 : 0));
    clock.Append(text += spelling == Spelling::kSql ? ' ' : 'T', rest < 0 ? rest + per_day : rest);
    if (is_instant) text += 'Z';
  });
}

template <typename Array>
Speller BytesSpeller(const arrow::Array& values, Spelling spelling) {
  return [&all = static_cast<const Array&>(values), spelling](int64_t row, std::string& text) {
    const std::string_view bytes = all.GetView(row);
    if (spelling != Spelling::kJava) {
      text += absl::Base64Escape({bytes.data(), bytes.size()});
      return;
    }
    text += '[';
    for (const char& byte : bytes) {
      AppendChars(text += &byte == bytes.data() ? "" : ", ", static_cast<int8_t>(byte));
    }
    text += ']';
  };
}

}  // namespace

int64_t TicksPerSecond(const arrow::DataType& type) {
  constexpr std::array<int64_t, 4> kTicks{1, 1000, kMicrosPerSecond, kNanosPerSecond};
  return kTicks.at(type.id() == Type::TIMESTAMP
                       ? static_cast<const arrow::TimestampType&>(type).unit()
                       : static_cast<const arrow::TimeType&>(type).unit());
}

Speller SpellerOf(const arrow::Array& values, Spelling spelling) {
  const auto integer = [](std::string& text, int64_t number) { AppendChars(text, number); };
  switch (values.type_id()) {
    case Type::BOOL:
      return [&](int64_t row, std::string& text) {
        text += static_cast<const arrow::BooleanArray&>(values).Value(row) ? "true" : "false";
      };
    case Type::INT8:
      return Each<int8_t>(values, integer);
    case Type::INT16:
      return Each<int16_t>(values, integer);
    case Type::INT32:
      return Each<int32_t>(values, integer);
    case Type::INT64:
      return Each<int64_t>(values, integer);
    case Type::FLOAT:
      return Each<float>(values, AppendFloat<float>);
    case Type::DOUBLE:
      return Each<double>(values, AppendFloat<double>);
    case Type::DECIMAL128:
      return [&](int64_t row, std::string& text) {
        text += std::get<Decimal>(ValueAt(values, row)).digits;
      };
    case Type::STRING:
      return [&](int64_t row, std::string& text) {
        text += static_cast<const arrow::StringArray&>(values).GetView(row);
      };
    case Type::BINARY:
      return BytesSpeller<arrow::BinaryArray>(values, spelling);
    case Type::FIXED_SIZE_BINARY:
      return BytesSpeller<arrow::FixedSizeBinaryArray>(values, spelling);
    case Type::DATE32:
      return Each<int32_t>(values, AppendDate);
    case Type::NA:
      return nullptr;
    default:
      return TimeSpeller(values, spelling);
  }
}

ArrayPtr SpellAll(const arrow::Array& values, const Speller& spell) {
  arrow::StringBuilder texts(Pool());
  std::string text;
  for (int64_t row = 0; row < values.length(); ++row) {
    if (values.IsNull(row)) {
      Check(texts.AppendNull());
      continue;
    }
    text.clear();
    spell(row, text);
    Check(texts.Append(text));
  }
  return Unwrap(texts.Finish());
}

}  // namespace tailrace::files
