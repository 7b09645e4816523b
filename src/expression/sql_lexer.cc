#include "expression/sql_lexer.h"

#include <absl/strings/ascii.h>
#include <arrow/util/utf8.h>

#include <array>

#include "core/fail.h"
#include "core/text.h"

namespace tailrace::sql {
namespace {

using enum Token::Kind;

bool IsDigit(char c) { return absl::ascii_isdigit(c); }
bool IsInWord(char c) { return absl::ascii_isalnum(c) || c == '_' || c == '$' || (c & 0x80) != 0; }
bool ContinuesCharacter(char byte) { return (byte & 0xC0) == 0x80; }

class Lexer {
 public:
  explicit Lexer(std::string_view text) : text_(text) {}

  Token Next() {
    SkipBlanks();
    const size_t start = at_;
    if (at_ == text_.size()) return {kEnd, "", start};
    if (Peek() == '\'') return {kText, Quoted(), start};
    if (Peek() == '`' || Peek() == '"') return {kQuotedName, Quoted(), start};
    if (absl::ascii_toupper(Peek()) == 'X' && Peek(1) == '\'') {
      ++at_;
      return {kHexText, Quoted(), start};
    }
    const Token::Kind kind = SkipBareToken();
    return {kind, std::string(text_.substr(start, at_ - start)), start};
  }

 private:
  char Peek(size_t ahead = 0) const {
    return at_ + ahead < text_.size() ? text_[at_ + ahead] : '\0';
  }

  void SkipWhile(bool (*matches)(char)) {
    while (at_ < text_.size() && matches(Peek())) ++at_;
  }

  void SkipBlanks() {
    while (true) {
      SkipWhile([](char c) { return absl::ascii_isspace(c); });
      if (text_.substr(at_).starts_with("--")) {
        SkipWhile([](char c) { return c != '\n' && c != '\r'; });
      } else if (text_.substr(at_).starts_with("/*")) {
        const size_t end = text_.find("*/", at_ + 2);
        if (end == std::string_view::npos) FailAt(text_, at_, "this comment is never closed");
        at_ = end + 2;
      } else {
        return;
      }
    }
  }

  Token::Kind SkipBareToken() {
    if (IsDigit(Peek()) || (Peek() == '.' && IsDigit(Peek(1)))) {
      SkipNumber();
      return kNumber;
    }
    if (IsInWord(Peek())) {
      SkipWhile(IsInWord);
      return kWord;
    }
    constexpr auto kPairs = std::to_array<std::string_view>({"<=", ">=", "<>", "!=", "||"});
    at_ += Contains(kPairs, text_.substr(at_, 2)) ? 2 : 1;
    return kSymbol;
  }

  void SkipNumber() {
    SkipWhile(IsDigit);
    if (Peek() == '.') ++at_;
    SkipWhile(IsDigit);
    const size_t marker = Peek(1) == '+' || Peek(1) == '-' ? 2 : 1;
    if (absl::ascii_toupper(Peek()) == 'E' && IsDigit(Peek(marker))) {
      at_ += marker;
      SkipWhile(IsDigit);
    }
    if (IsInWord(Peek())) FailAt(text_, at_, "a number cannot run into a name");
  }

  /// A doubled quote stands for one.
  std::string Quoted() {
    const size_t start = at_;
    const char quote = Peek();
    std::string content;
    while (true) {
      const size_t end = text_.find(quote, ++at_);
      if (end == std::string_view::npos) FailAt(text_, start, "this quote is never closed");
      content += text_.substr(at_, end - at_);
      at_ = end + 1;
      if (Peek() != quote) return content;
      content += quote;
    }
  }

  std::string_view text_;
  size_t at_ = 0;
};

}  // namespace

bool Token::Is(std::string_view spelling) const {
  return (kind == kWord || kind == kSymbol) && text.size() == spelling.size() &&
         AsciiUpper(text) == spelling;
}

std::vector<Token> Tokenize(std::string_view text) {
  arrow::util::InitializeUTF8();
  if (!arrow::util::ValidateUTF8(text)) {
    Fail(ErrorKind::kInvalidArgument, "The SQL is not UTF-8. Write other bytes as X'00ff'.");
  }
  Lexer lexer(text);
  std::vector<Token> tokens{lexer.Next()};
  while (tokens.back().kind != kEnd) tokens.push_back(lexer.Next());
  return tokens;
}

void FailAt(std::string_view text, size_t offset, std::string_view problem, ErrorKind kind) {
  constexpr size_t kContext = 40;
  size_t begin = offset - std::min(offset, kContext);
  size_t end = std::min(text.size(), offset + kContext);
  while (begin < offset && ContinuesCharacter(text[begin])) ++begin;
  while (end < text.size() && ContinuesCharacter(text[end])) ++end;
  std::string excerpt(text.substr(begin, end - begin));
  std::ranges::replace_if(excerpt, [](char c) { return absl::ascii_iscntrl(c); }, ' ');
  const std::string margin(CountCharacters(text.substr(begin, offset - begin)), ' ');
  Fail(kind, "At character {} of the SQL, {}{}\n  {}\n  {}^",
       CountCharacters(text.substr(0, offset)) + 1, problem, problem.ends_with('?') ? "" : ".",
       excerpt, margin);
}

}  // namespace tailrace::sql
