#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <fmt/format.h>

#include <array>
#include <span>

#include "core/calendar.h"
#include "expression/node.h"
#include "expression/sql_lexer.h"
#include "tailrace/sql.h"

// A Pratt parser. An operator is a row of `kOperators`, and an operand a branch of `Operand`.
namespace tailrace {
namespace {

using sql::Token;
using enum Token::Kind;

/// From the loosest to the tightest, as in Flink.
enum class Power : uint8_t { kNone, kOr, kAnd, kNot, kIs, kComparison, kMembership };

/// Flink's, which an `Expression` cannot stand for.
constexpr auto kUnsupported = std::to_array<std::string_view>(
    {"+", "-", "*", "/", "%", "||", ".", "[", "CASE", "DISTINCT", "EXISTS", "INTERVAL", "LIKE",
     "SELECT", "SIMILAR", "SYMMETRIC"});

/// These name a column only in quotes.
constexpr auto kReserved = std::to_array<std::string_view>({"AND", "BETWEEN", "IN", "IS", "OR"});

bool IsAnyOf(const Token& token, std::span<const std::string_view> spellings) {
  return std::ranges::any_of(spellings, [&](auto spelling) { return token.Is(spelling); });
}

class Parser {
 public:
  explicit Parser(std::string_view text) : text_(text), tokens_(sql::Tokenize(text)) {}

  Expression Whole() {
    Expression whole = Parse();
    if (Peek().kind != kEnd) Unexpected("an operator or the end");
    return whole;
  }

 private:
  struct Operator {
    std::string_view spelling;
    Power power;
    /// Parses what follows the spelling.
    Expression (Parser::*finish)(const Expression& left, const Operator& self);
    Function function = {};
  };

  static const Operator* OperatorFor(const Token& token) {
    static constexpr auto kOperators = std::to_array<Operator>({
        {"OR", Power::kOr, &Parser::Chain, Function::kOr},
        {"AND", Power::kAnd, &Parser::Chain, Function::kAnd},
        {"IS", Power::kIs, &Parser::Test},
        {"=", Power::kComparison, &Parser::Binary, Function::kEqual},
        {"<>", Power::kComparison, &Parser::Binary, Function::kNotEqual},
        {"!=", Power::kComparison, &Parser::Binary, Function::kNotEqual},
        {"<", Power::kComparison, &Parser::Binary, Function::kLess},
        {"<=", Power::kComparison, &Parser::Binary, Function::kLessEqual},
        {">", Power::kComparison, &Parser::Binary, Function::kGreater},
        {">=", Power::kComparison, &Parser::Binary, Function::kGreaterEqual},
        {"BETWEEN", Power::kMembership, &Parser::Between},
        {"IN", Power::kMembership, &Parser::In},
        {"NOT", Power::kMembership, &Parser::Negated},
    });
    const auto* const found =
        std::ranges::find_if(kOperators, [&](const auto& one) { return token.Is(one.spelling); });
    return found == kOperators.end() ? nullptr : found;
  }

  /// An operand, and the operators after it that bind tighter than `floor`.
  Expression Parse(Power floor = Power::kNone) {
    constexpr int kMaxDepth = 200;
    if (++depth_ > kMaxDepth) FailAt(Peek(), "it is nested too deeply");
    Expression left = Operand();
    for (const auto* next = OperatorFor(Peek()); next != nullptr && next->power > floor;
         next = OperatorFor(Peek())) {
      Take();
      left = (this->*next->finish)(left, *next);
    }
    --depth_;
    return left;
  }

  Expression Binary(const Expression& left, const Operator& self) {
    return MakeCall(self.function, {left, Parse(self.power)});
  }

  Expression Chain(const Expression& left, const Operator& self) {
    std::vector<Expression> operands{left, Parse(self.power)};
    while (Accept(self.spelling)) operands.push_back(Parse(self.power));
    return MakeCall(self.function, std::move(operands));
  }

  Expression Test(const Expression& left, const Operator& /*self*/) {
    const bool negates = Accept("NOT");
    const auto signed_as_written = [&](const Expression& test) { return negates ? !test : test; };
    if (Accept("NULL")) return signed_as_written(left.IsNull());
    if (Accept("TRUE")) return signed_as_written(left.IsTrue());
    if (Accept("FALSE")) return signed_as_written(left.IsFalse());
    Unexpected("NULL, TRUE or FALSE");
  }

  Expression Between(const Expression& left, const Operator& self) {
    const Expression low = Parse(self.power);
    Expect("AND");
    return left.Between(low, Parse(self.power));
  }

  Expression In(const Expression& left, const Operator& /*self*/) {
    Expect("(");
    std::vector<Expression> candidates{Parse()};
    while (Accept(",")) candidates.push_back(Parse());
    Expect(")");
    return left.In(candidates);
  }

  Expression Negated(const Expression& left, const Operator& self) {
    if (Accept("BETWEEN")) return !Between(left, self);
    if (Accept("IN")) return !In(left, self);
    Unexpected("BETWEEN or IN");
  }

  Expression Operand() {
    if (Accept("NOT")) return !Parse(Power::kNot);
    if (Accept("(")) {
      Expression inner = Parse();
      Expect(")");
      return inner;
    }
    if (Accept("NULL")) return Value();
    if (Accept("TRUE")) return true;
    if (Accept("FALSE")) return false;
    if (Peek(1).kind == kNumber && Accept("-")) return Number("-");
    if (Peek(1).kind == kNumber && Accept("+")) return Number("");
    switch (Peek().kind) {
      case kNumber:
        return Number("");
      case kText:
        return Take().text;
      case kHexText:
        return Hex(Take());
      case kQuotedName:
        return Col(Take().text);
      default:
        return Word();
    }
  }

  Expression Word() {
    if (Peek().kind != kWord || IsAnyOf(Peek(), kReserved) || IsAnyOf(Peek(), kUnsupported)) {
      Unexpected("a column or a constant");
    }
    const Token& word = Take();
    if (Peek().Is("(")) Refuse(word);
    if (Peek().kind != kText) return Col(word.text);
    const Token& text = Peek();
    const auto take = [&](auto parsed, std::string_view form) -> Expression {
      if (!parsed) FailAt(text, fmt::format("expected a valid value in the form of '{}'", form));
      Take();
      return *parsed;
    };
    if (word.Is("DATE")) return take(ParseDate(text.text), "2026-01-15");
    if (word.Is("TIME")) return take(ParseTime(text.text), "23:59:59");
    if (word.Is("TIMESTAMP")) return take(ParseTimestamp(text.text), "2026-01-15 23:59:59");
    Unexpected("an operator");
  }

  /// Exact unless it has an exponent.
  Expression Number(const std::string& sign) {
    const Token& token = Take();
    std::string digits = sign + (token.text.starts_with('.') ? "0" : "") + token.text;
    if (digits.find_first_of("eE") != std::string::npos) {
      if (const auto number = ParseNumber<double>(digits)) return *number;
      FailAt(token, "this number is out of range");
    }
    if (digits.ends_with('.')) digits.pop_back();
    if (const auto number = ParseNumber<int64_t>(digits)) return *number;
    try {
      return Decimal{digits};
    } catch (const Error&) {
      FailAt(token, "this number has too many digits");
    }
  }

  Expression Hex(const Token& token) const {
    const auto is_hex = [](char c) { return absl::ascii_isxdigit(c); };
    if (token.text.size() % 2 != 0 || !std::ranges::all_of(token.text, is_hex)) {
      FailAt(token, "expected pairs of hexadecimal digits");
    }
    return Bytes{absl::HexStringToBytes(token.text)};
  }

  const Token& Peek(size_t ahead = 0) const {
    return tokens_[std::min(next_ + ahead, tokens_.size() - 1)];
  }

  const Token& Take() { return tokens_[next_++]; }

  bool Accept(std::string_view spelling) {
    if (!Peek().Is(spelling)) return false;
    Take();
    return true;
  }

  void Expect(std::string_view spelling) {
    if (!Accept(spelling)) Unexpected(fmt::format("'{}'", spelling));
  }

  [[noreturn]] void Unexpected(std::string_view expected) const {
    if (IsAnyOf(Peek(), kUnsupported)) Refuse(Peek());
    FailAt(Peek(), fmt::format("expected {}", expected));
  }

  [[noreturn]] void Refuse(const Token& token) const {
    sql::FailAt(text_, token.offset,
                fmt::format("'{}' is not supported. Use comparisons, AND, OR, NOT, IS, IN and "
                            "BETWEEN, and put a column of such a name in backticks",
                            token.text),
                ErrorKind::kUnsupported);
  }

  [[noreturn]] void FailAt(const Token& token, std::string_view problem) const {
    sql::FailAt(text_, token.offset, problem);
  }

  std::string_view text_;
  std::vector<Token> tokens_;
  size_t next_ = 0;
  int depth_ = 0;
};

}  // namespace

Expression ParseSql(std::string_view text) { return Parser(text).Whole(); }

}  // namespace tailrace
