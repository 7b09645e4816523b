#include "core/text.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <numeric>
#include <utility>

namespace tailrace {
namespace {

// Abseil may be built with a string_view of its own.
absl::string_view ForAbseil(std::string_view text) { return {text.data(), text.size()}; }

size_t EditDistance(std::string_view from, std::string_view to) {
  std::vector<size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    size_t diagonal = row[0]++;
    for (size_t i = 0; i < to.size(); ++i) {
      const size_t replaced = diagonal + (letter == to[i] ? 0 : 1);
      diagonal = std::exchange(row[i + 1], std::min({replaced, row[i] + 1, row[i + 1] + 1}));
    }
  }
  return row.back();
}

}  // namespace

std::string AsciiLower(std::string_view text) { return absl::AsciiStrToLower(ForAbseil(text)); }

std::string AsciiUpper(std::string_view text) { return absl::AsciiStrToUpper(ForAbseil(text)); }

std::string_view Trim(std::string_view text) {
  const absl::string_view trimmed = absl::StripAsciiWhitespace(ForAbseil(text));
  return {trimmed.data(), trimmed.size()};
}

std::string ReplaceAll(std::string_view text, std::string_view from, std::string_view to) {
  return absl::StrReplaceAll(ForAbseil(text), {{ForAbseil(from), ForAbseil(to)}});
}

std::string Join(const Names& parts, std::string_view separator) {
  return fmt::format("{}", fmt::join(parts, separator));
}

Names SplitQuoted(std::string_view text, char separator) {
  Names parts(1);
  bool quoted = false;
  for (const char letter : text) {
    if (letter == '"') quoted = !quoted;
    if (letter == separator && !quoted) {
      parts.emplace_back();
    } else {
      parts.back() += letter;
    }
  }
  for (std::string& part : parts) part = std::string(Trim(part));
  return parts;
}

Names SplitList(std::string_view text, char separator) {
  Names parts = SplitQuoted(text, separator);
  for (std::string& part : parts) {
    if (part.size() >= 2 && part.starts_with('"') && part.ends_with('"')) {
      part = ReplaceAll(part.substr(1, part.size() - 2), "\"\"", "\"");
    }
  }
  return parts;
}

std::string SuggestNearest(std::string_view typed, const Names& candidates) {
  const std::string wanted = AsciiLower(typed);
  std::string suggestion;
  size_t best = std::max<size_t>(2, wanted.size() / 3) + 1;
  for (const std::string& candidate : candidates) {
    if (const size_t distance = EditDistance(wanted, AsciiLower(candidate)); distance < best) {
      best = distance;
      suggestion = fmt::format(" Did you mean '{}'?", candidate);
    }
  }
  return suggestion;
}

}  // namespace tailrace
