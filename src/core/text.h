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

std::string AsciiLower(std::string_view text);
std::string AsciiUpper(std::string_view text);
std::string_view Trim(std::string_view text);
std::string ReplaceAll(std::string_view text, std::string_view from, std::string_view to);
std::string Join(const Names& parts, std::string_view separator = ", ");

/// " Did you mean 'x'?" for the candidate nearest to `typed`, or nothing if none is near.
std::string SuggestNearest(std::string_view typed, const Names& candidates);

}  // namespace tailrace
