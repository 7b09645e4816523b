#pragma once

#include <algorithm>
#include <charconv>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tailrace {

using Names = std::vector<std::string>;

template <typename Range, typename T>
bool Contains(const Range& range, const T& wanted) {
  return std::ranges::find(range, wanted) != std::ranges::end(range);
}

inline bool ContainsAll(const Names& names, const Names& wanted) {
  return std::ranges::all_of(wanted, [&](const auto& name) { return Contains(names, name); });
}

/// The number that the whole of `text` spells.
template <typename Number>
std::optional<Number> ParseNumber(std::string_view text) {
  Number number{};
  const char* const end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, number);
  if (error != std::errc() || stop != end) return std::nullopt;
  return number;
}

inline int64_t CountCharacters(std::string_view utf8) {
  return std::ranges::count_if(utf8, [](char byte) { return (byte & 0xC0) != 0x80; });
}

std::string AsciiLower(std::string_view text);
std::string AsciiUpper(std::string_view text);
std::string_view Trim(std::string_view text);
std::string ReplaceAll(std::string_view text, std::string_view from, std::string_view to);
std::string Join(const Names& parts, std::string_view separator = ", ");

/// The trimmed parts between separators. One within double quotes does not separate.
Names SplitQuoted(std::string_view text, char separator);
/// The same, and a part loses its quotes.
Names SplitList(std::string_view text, char separator);

/// " Did you mean 'x'?" for the candidate nearest to `typed`, or nothing if none is near.
std::string SuggestNearest(std::string_view typed, const Names& candidates);

}  // namespace tailrace
