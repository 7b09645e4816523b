#include "expression/sql_cursor.h"

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include <array>

namespace tailrace::sql {

const Token& Cursor::Peek(size_t ahead) const {
  return tokens_[std::min(next_ + ahead, tokens_.size() - 1)];
}

const Token& Cursor::Take() {
  const Token& token = Peek();
  ++next_;
  return token;
}

bool Cursor::Accept(std::string_view spelling) {
  for (size_t ahead = 0;; ++ahead) {
    const size_t space = spelling.find(' ');
    if (!Peek(ahead).Is(spelling.substr(0, space))) return false;
    if (space == std::string_view::npos) {
      next_ += ahead + 1;
      return true;
    }
    spelling.remove_prefix(space + 1);
  }
}

void Cursor::Expect(std::string_view spelling) {
  if (!Accept(spelling)) Unexpected(fmt::format("'{}'", spelling));
}

void Cursor::Unexpected(std::string_view expected) const {
  constexpr auto kUnsupported =
      std::to_array<std::string_view>({"ARRAY", "EXISTS", "MAP", "OVER", "ROW", "SELECT"});
  if (IsAnyOf(Peek(), kUnsupported))
    FailAt(Peek(), fmt::format("'{}' is not supported", Peek().text), ErrorKind::kUnsupported);
  FailAt(Peek(), fmt::format("expected {}", expected));
}

void Cursor::FailAt(const Token& token, std::string_view problem, ErrorKind kind) const {
  sql::FailAt(text_, token.offset, problem, kind);
}

std::string Cursor::AsClause(std::string sentence) {
  if (sentence.ends_with('.')) sentence.pop_back();
  if (sentence.size() > 1 && !absl::ascii_isupper(sentence[1]))
    sentence[0] = absl::ascii_tolower(sentence[0]);
  return sentence;
}

bool IsAnyOf(const Token& token, std::span<const std::string_view> spellings) {
  return std::ranges::any_of(spellings, [&](auto spelling) { return token.Is(spelling); });
}

}  // namespace tailrace::sql
