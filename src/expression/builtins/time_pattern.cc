#include "expression/builtins/time_pattern.h"

#include <absl/strings/ascii.h>

#include <array>
#include <span>

#include "core/fail.h"
#include "core/text.h"
#include "expression/builtins/decimal.h"

namespace tailrace {
namespace {

using Words = std::span<const std::string_view>;

constexpr auto kMonths =
    std::to_array<std::string_view>({"January", "February", "March", "April", "May", "June", "July",
                                     "August", "September", "October", "November", "December"});
constexpr auto kWeekdays = std::to_array<std::string_view>(
    {"Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"});
constexpr auto kHalves = std::to_array<std::string_view>({"AM", "PM"});

struct Fields {
  int64_t year = 1970;
  int64_t month = 1;
  int64_t day = 1;
  int64_t day_of_year = 0;
  int64_t weekday = 0;
  int64_t hour = 0;
  int64_t half = 0;
  int64_t clock_hour = 0;
  int64_t minute = 0;
  int64_t second = 0;
  int64_t nanos = 0;
};

struct Letter {
  char letter;
  int64_t Fields::* field;
  int max_width;
  int64_t least;
  int64_t most;
  /// From this width on, it is spelt with `words`.
  int words_from = INT32_MAX;
  Words words = {};
};

constexpr auto kLetters = std::to_array<Letter>({
    {'y', &Fields::year, 4, 1, 9999},
    {'M', &Fields::month, 4, 1, 12, 3, kMonths},
    {'d', &Fields::day, 2, 1, 31},
    {'D', &Fields::day_of_year, 3, 1, 366},
    {'E', &Fields::weekday, 4, 0, 6, 1, kWeekdays},
    {'H', &Fields::hour, 2, 0, 23},
    {'a', &Fields::half, 1, 0, 1, 1, kHalves},
    {'h', &Fields::clock_hour, 2, 1, 12},
    {'m', &Fields::minute, 2, 0, 59},
    {'s', &Fields::second, 2, 0, 59},
    {'S', &Fields::nanos, 9, 0, kNanosPerSecond},
});

const Letter* Find(char letter) { return std::ranges::find(kLetters, letter, &Letter::letter); }

std::string_view WordFor(const Letter& letter, int width, int64_t value) {
  return letter.words[value - letter.least].substr(0, width < 4 ? 3 : std::string_view::npos);
}

int64_t NanosPerDigit(int width) { return static_cast<int64_t>(kPowersOfTen[9 - width]); }

std::optional<int64_t> TakeField(std::string_view& text, const Letter& letter, int width) {
  if (width >= letter.words_from) {
    for (int64_t value = letter.least; value <= letter.most; ++value) {
      const std::string_view word = WordFor(letter, width, value);
      if (!text.starts_with(word)) continue;
      text.remove_prefix(word.size());
      return value;
    }
    return std::nullopt;
  }
  const bool is_short_year = letter.letter == 'y' && width == 2;
  const bool is_fixed = is_short_year || letter.letter == 'S';
  auto value = TakeDigits(text, width,
                          is_fixed ? width : std::min(letter.max_width, letter.most < 100 ? 2 : 4));
  if (value && is_short_year) *value += 2000;
  if (value && letter.letter == 'S') *value *= NanosPerDigit(width);
  return value && *value >= letter.least && *value <= letter.most ? value : std::nullopt;
}

/// Takes text in quotes from the front of `pattern`. Two quotes stand for one.
std::string TakeQuoted(std::string_view& pattern) {
  std::string text;
  do {
    const size_t end = pattern.find('\'', 1);
    if (end == std::string_view::npos)
      Fail(ErrorKind::kInvalidArgument, "A quote in the time pattern is never closed.");
    text += pattern.substr(1, end);
    pattern.remove_prefix(end + 1);
  } while (pattern.starts_with('\''));
  if (text != "'") text.pop_back();
  return text;
}

}  // namespace

TimePattern::TimePattern(std::string_view pattern) {
  for (std::string_view rest = pattern; !rest.empty();) {
    const char first = rest.front();
    if (first == '\'') {
      parts_.push_back({.text = TakeQuoted(rest)});
      continue;
    }
    const std::string_view run = rest.substr(0, rest.find_first_not_of(first));
    rest.remove_prefix(run.size());
    if (!absl::ascii_isalpha(first) && !Contains(std::string_view("[]{}#"), first)) {
      parts_.push_back({.text = std::string(run)});
    } else if (Find(first) != kLetters.end() && std::ssize(run) <= Find(first)->max_width) {
      parts_.push_back({first, static_cast<int>(run.size())});
    } else {
      Fail(
          ErrorKind::kUnsupported,
          "'{}' in the time pattern '{}' is not supported. The letters are y (year), M (month), d, "
          "D, E, H, h, a, m (minute), s and S; other text goes in single quotes.",
          run, pattern);
    }
  }
}

std::string TimePattern::Format(Reading reading) const {
  const CivilDate date = reading.date();
  const int64_t second = reading.second_of_day();
  const int64_t hour = second / 3600;
  Fields fields{.year = date.year > 0 ? date.year : 1 - date.year,
                .month = date.month,
                .day = date.day,
                .weekday = reading.weekday(),
                .hour = hour,
                .half = hour / 12,
                .clock_hour = ((hour + 11) % 12) + 1,
                .minute = second / 60 % 60,
                .second = second % 60,
                .nanos = reading.nanos};
  std::string text;
  for (const Part& part : parts_) {
    if (part.letter == 0) {
      text += part.text;
      continue;
    }
    if (part.letter == 'D') fields.day_of_year = reading.day_of_year();
    const Letter& letter = *Find(part.letter);
    int64_t value = fields.*letter.field;
    if (part.letter == 'S') value /= NanosPerDigit(part.width);
    if (part.letter == 'y' && part.width == 2) value %= 100;
    if (part.width >= letter.words_from) {
      text += WordFor(letter, part.width, value);
    } else {
      AppendPadded(text, value, part.width);
    }
  }
  return text;
}

std::optional<Reading> TimePattern::Parse(std::string_view text) const {
  Fields fields;
  for (const Part& part : parts_) {
    if (part.letter == 0) {
      if (!text.starts_with(part.text)) return std::nullopt;
      text.remove_prefix(part.text.size());
      continue;
    }
    const Letter& letter = *Find(part.letter);
    const auto value = TakeField(text, letter, part.width);
    if (!value) return std::nullopt;
    fields.*letter.field = *value;
  }
  if (!text.empty()) return std::nullopt;
  const auto month = static_cast<int>(fields.month);
  const int day = std::min(static_cast<int>(fields.day), DaysInMonth(fields.year, month));
  const int64_t days = fields.day_of_year > 0 ? ToDays({fields.year, 1, 1}) + fields.day_of_year - 1
                                              : ToDays({fields.year, month, day});
  const int64_t hour =
      fields.clock_hour > 0 ? (fields.clock_hour % 12) + (12 * fields.half) : fields.hour;
  return Reading{(days * kSecondsPerDay) + (hour * 3600) + (fields.minute * 60) + fields.second,
                 fields.nanos};
}

}  // namespace tailrace
