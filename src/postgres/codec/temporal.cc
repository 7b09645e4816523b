#include "postgres/codec/temporal.h"

#include <absl/time/civil_time.h>

#include <charconv>
#include <utility>

#include "core/bytes.h"
#include "postgres/codec/numeric.h"

namespace tailrace::postgres {
namespace {

class Scanner {
 public:
  explicit Scanner(std::string_view text) : rest_(text), before_christ_(text.ends_with(" BC")) {
    if (text.ends_with("infinity")) Refuse(kInfiniteTime);
    if (before_christ_) rest_.remove_suffix(3);
  }

  bool Skip(char expected) {
    const bool found = rest_.starts_with(expected);
    if (found) rest_.remove_prefix(1);
    return found;
  }

  int64_t Days() {
    const int64_t year = Number();
    const int64_t month = NumberAfter('-');
    const int64_t day = NumberAfter('-');
    const absl::CivilDay date(before_christ_ ? 1 - year : year, month, day);
    const int64_t days = date - absl::CivilDay(1970);
    if (date.month() != month || date.day() != day || !std::in_range<int32_t>(days))
      FailUnreadable();
    return days;
  }

  /// "hh[:mm[:ss[.ffffff]]]".
  int64_t Micros() {
    int64_t seconds = Number() * 3600;
    if (Skip(':')) seconds += Number() * 60;
    if (Skip(':')) seconds += Number();
    if (!Skip('.')) return seconds * kMicrosPerSecond;
    const size_t before = rest_.size();
    const int64_t fraction = Number();
    const size_t digits = before - rest_.size();
    if (digits > 6) FailUnreadable();
    return (seconds * kMicrosPerSecond) +
           (fraction * static_cast<int64_t>(kPowersOfTen[6 - digits]));
  }

  template <typename T>
  T Finish(T result) const {
    if (!rest_.empty()) FailUnreadable();
    return result;
  }

 private:
  [[noreturn]] static void FailUnreadable() { FailMalformed("an unreadable date or time"); }

  int64_t Number() {
    constexpr uint32_t kLargestYear = 5'874'897;
    uint32_t number = 0;
    const auto [end, error] = std::from_chars(rest_.begin(), rest_.end(), number);
    if (error != std::errc() || number > kLargestYear) FailUnreadable();
    rest_ = {end, rest_.end()};
    return number;
  }

  int64_t NumberAfter(char separator) {
    if (!Skip(separator)) FailUnreadable();
    return Number();
  }

  std::string_view rest_;
  bool before_christ_;
};

}  // namespace

int32_t DateFromText(std::string_view text) {
  Scanner scanner(text);
  return scanner.Finish(static_cast<int32_t>(scanner.Days()));
}

int64_t TimeFromText(std::string_view text) {
  Scanner scanner(text);
  return scanner.Finish(TimeFromBinary(scanner.Micros()));
}

int64_t TimestampFromText(std::string_view text) {
  Scanner scanner(text);
  Int128 micros = Int128{scanner.Days()} * kMicrosPerDay;
  if (scanner.Skip(' ')) micros += scanner.Micros();
  if (scanner.Skip('+')) micros -= scanner.Micros();
  if (scanner.Skip('-')) micros += scanner.Micros();
  if (micros > std::numeric_limits<int64_t>::max()) Refuse(kTimestampTooLate);
  if (micros < std::numeric_limits<int64_t>::min()) FailMalformed("a timestamp out of range");
  return scanner.Finish(static_cast<int64_t>(micros));
}

}  // namespace tailrace::postgres
