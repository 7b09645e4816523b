#include "hologres/version.h"

#include <regex>
#include <string>

namespace tailrace::hologres {

std::optional<Version> Version::Find(std::string_view text) {
  static const std::regex kNumbers(R"((\d{1,6})(?:\.(\d{1,6}))?(?:\.(\d{1,6}))?)");
  std::cmatch match;
  if (!std::regex_search(text.begin(), text.end(), match, kNumbers)) return std::nullopt;
  const auto part = [&](int index) {
    return match[index].matched ? std::stoi(match.str(index)) : 0;
  };
  return Version{part(1), part(2), part(3)};
}

}  // namespace tailrace::hologres
