#include "core/units.h"

#include <array>
#include <span>

#include "core/wait.h"

namespace tailrace {
namespace {

struct Unit {
  int64_t factor;
  Names spellings;
};

std::optional<int64_t> ParseQuantity(std::string_view typed, std::span<const Unit> units) {
  const std::string_view text = Trim(typed);
  const size_t digits = std::min(text.find_first_not_of("0123456789"), text.size());
  const std::string spelling = AsciiLower(Trim(text.substr(digits)));
  const auto count = ParseNumber<int64_t>(text.substr(0, digits));
  for (const auto& [factor, spellings] : units) {
    if (count && Contains(spellings, spelling) && *count <= INT64_MAX / factor) {
      return *count * factor;
    }
  }
  return std::nullopt;
}

[[noreturn]] void Refuse(const OptionName& name, std::string_view text, std::string_view wanted) {
  Fail(ErrorKind::kInvalidArgument, "{} cannot be '{}'. It takes {}.",
       name.keyword.empty() ? name.key : name.keyword, text, wanted);
}

}  // namespace

int64_t ReadSize(OptionReader& read, const OptionName& name, std::string_view fallback) {
  const std::array units{Unit{1, {"", "b", "bytes"}}, Unit{1 << 10, {"k", "kb", "kibibytes"}},
                         Unit{1 << 20, {"m", "mb", "mebibytes"}},
                         Unit{1 << 30, {"g", "gb", "gibibytes"}},
                         Unit{int64_t{1} << 40, {"t", "tb", "tebibytes"}}};
  const std::string text = read.Text(name, fallback);
  const int64_t bytes = ParseQuantity(text, units).value_or(0);
  if (bytes == 0) Refuse(name, text, fmt::format("a size such as '{}'", fallback));
  return bytes;
}

std::chrono::milliseconds ReadDuration(OptionReader& read, const OptionName& name,
                                       std::string_view fallback) {
  const std::array units{Unit{1, {"", "ms", "milli", "millis", "millisecond", "milliseconds"}},
                         Unit{1000, {"s", "sec", "secs", "second", "seconds"}},
                         Unit{60'000, {"m", "min", "minute", "minutes"}},
                         Unit{3'600'000, {"h", "hour", "hours"}},
                         Unit{86'400'000, {"d", "day", "days"}}};
  const std::string text = read.Text(name, fallback);
  const auto count = ParseQuantity(text, units);
  if (!count) Refuse(name, text, "a whole number and a unit, such as '500 ms', '90 s' or '36 h'");
  return std::min(std::chrono::milliseconds(*count), kForever);
}

}  // namespace tailrace
