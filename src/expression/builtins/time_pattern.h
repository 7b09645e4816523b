#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "expression/builtins/clock.h"

namespace tailrace {

/// One of Java's patterns for dates and times, such as "yyyy-MM-dd HH:mm". Names are in English.
class TimePattern {
 public:
  /// Throws if it has a letter that is not supported.
  explicit TimePattern(std::string_view pattern);

  std::string Format(Reading reading) const;
  /// What the pattern leaves out is as in 1970-01-01 00:00.
  std::optional<Reading> Parse(std::string_view text) const;

 private:
  /// A run of one letter, or else literal text.
  struct Part {
    char letter = 0;
    int width = 0;
    std::string text = {};
  };

  std::vector<Part> parts_;
};

}  // namespace tailrace
