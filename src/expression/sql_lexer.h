#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "tailrace/error.h"

namespace tailrace::sql {

struct Token {
  enum class Kind : uint8_t { kWord, kQuotedName, kText, kHexText, kNumber, kSymbol, kEnd };

  /// True for this symbol, or this upper-case keyword in any case.
  bool Is(std::string_view spelling) const;

  Kind kind;
  /// Without its quotes and escapes.
  std::string text;
  /// In bytes.
  size_t offset;
};

/// The last is of kind `kEnd`.
std::vector<Token> Tokenize(std::string_view text);

/// Throws an error that shows the place in `text`.
[[noreturn]] void FailAt(std::string_view text, size_t offset, std::string_view problem,
                         ErrorKind kind = ErrorKind::kInvalidArgument);

}  // namespace tailrace::sql
