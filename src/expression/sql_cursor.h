#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "expression/sql_lexer.h"

namespace tailrace::sql {

/// A place among the tokens of some text.
class Cursor {
 public:
  explicit Cursor(std::string_view text) : text_(text), tokens_(Tokenize(text)) {}

  const Token& Peek(size_t ahead = 0) const;
  const Token& Take();
  /// Takes the next tokens if they are these keywords or symbols, with a space between each two.
  bool Accept(std::string_view spelling);
  void Expect(std::string_view spelling);

  [[noreturn]] void Unexpected(std::string_view expected) const;
  [[noreturn]] void FailAt(const Token& token, std::string_view problem,
                           ErrorKind kind = ErrorKind::kInvalidArgument) const;

  /// Gives an error from `make` the place of `token`.
  template <typename Make>
  auto At(const Token& token, const Make& make) const {
    try {
      return make();
    } catch (const Error& error) {
      FailAt(token, AsClause(error.what()), error.kind());
    }
  }

 private:
  static std::string AsClause(std::string sentence);

  std::string_view text_;
  std::vector<Token> tokens_;
  size_t next_ = 0;
};

bool IsAnyOf(const Token& token, std::span<const std::string_view> spellings);

}  // namespace tailrace::sql
