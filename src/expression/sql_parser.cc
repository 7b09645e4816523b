#include <array>

#include "expression/node.h"
#include "expression/sql_cursor.h"
#include "expression/sql_literals.h"
#include "expression/sql_types.h"
#include "tailrace/functions.h"
#include "tailrace/sql.h"

// A Pratt parser. An operator is a row of `kOperators`, and a function with a syntax of its own is
// a row of `kForms`.
namespace tailrace {
namespace {

using sql::Token;
using enum Token::Kind;
using Expressions = std::vector<Expression>;

/// From the loosest to the tightest, as in Flink.
enum class Power : uint8_t {
  kNone,
  kOr,
  kAnd,
  kNot,
  kIs,
  kComparison,
  kMembership,
  kSum,
  kProduct,
  kSign,
  kAccess,
};

/// These name a column only in quotes.
constexpr auto kReserved =
    std::to_array<std::string_view>({"AND", "BETWEEN", "DISTINCT", "ELSE", "EXISTS", "FROM", "IN",
                                     "IS", "LIKE", "OR", "SELECT", "THEN", "WHEN"});

/// Functions that need no parentheses.
constexpr auto kBare = std::to_array<std::string_view>(
    {"CURRENT_DATE", "CURRENT_TIME", "CURRENT_TIMESTAMP", "LOCALTIME", "LOCALTIMESTAMP"});

class Parser : sql::Cursor {
 public:
  using Cursor::Cursor;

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
        {"LIKE", Power::kMembership, &Parser::Match},
        {"SIMILAR", Power::kMembership, &Parser::Match},
        {"NOT", Power::kMembership, &Parser::Negated},
        {"+", Power::kSum, &Parser::Arithmetic},
        {"-", Power::kSum, &Parser::Arithmetic},
        {"*", Power::kProduct, &Parser::Arithmetic},
        {"/", Power::kProduct, &Parser::Arithmetic},
        {"%", Power::kProduct, &Parser::Arithmetic},
        {"||", Power::kProduct, &Parser::Concatenation},
        {"[", Power::kAccess, &Parser::Element},
        {".", Power::kAccess, &Parser::Member},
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

  Expressions List() {
    Expressions items{Parse()};
    while (Accept(",")) items.push_back(Parse());
    return items;
  }

  Expression After(std::string_view spelling, Power floor = Power::kNone) {
    Expect(spelling);
    return Parse(floor);
  }

  Expression Before(std::string_view spelling, Power floor = Power::kNone) {
    Expression expression = Parse(floor);
    Expect(spelling);
    return expression;
  }

  // Operators

  Expression Binary(const Expression& left, const Operator& self) {
    return MakeCall(self.function, {left, Parse(self.power)});
  }

  Expression Arithmetic(const Expression& left, const Operator& self) {
    return fn::Call(self.spelling, {left, Parse(self.power)});
  }

  Expression Concatenation(const Expression& left, const Operator& self) {
    Expressions parts{left, Parse(self.power)};
    while (Accept(self.spelling)) parts.push_back(Parse(self.power));
    return fn::Concat(std::move(parts));
  }

  Expression Chain(const Expression& left, const Operator& self) {
    Expressions operands{left, Parse(self.power)};
    while (Accept(self.spelling)) operands.push_back(Parse(self.power));
    return MakeCall(self.function, std::move(operands));
  }

  Expression Test(const Expression& left, const Operator& self) {
    const bool negates = Accept("NOT");
    const auto signed_as_written = [&](const Expression& test) { return negates ? !test : test; };
    if (Accept("NULL") || Accept("UNKNOWN")) return signed_as_written(left.IsNull());
    if (Accept("TRUE")) return signed_as_written(left.IsTrue());
    if (Accept("FALSE")) return signed_as_written(left.IsFalse());
    if (!Accept("DISTINCT FROM")) Unexpected("NULL, TRUE, FALSE or DISTINCT FROM");
    const Expression right = Parse(self.power);
    const Expression same = (left == right).IsTrue() || (left.IsNull() && right.IsNull());
    return negates ? same : !same;
  }

  Expression Between(const Expression& left, const Operator& self) {
    const bool either_way = Accept("SYMMETRIC");
    const Expression one = Before("AND", self.power);
    const Expression other = Parse(self.power);
    return either_way ? left.Between(one, other) || left.Between(other, one)
                      : left.Between(one, other);
  }

  Expression In(const Expression& left, const Operator& /*self*/) {
    Expect("(");
    const Expressions candidates = List();
    Expect(")");
    return left.In(candidates);
  }

  Expression Match(const Expression& left, const Operator& self) {
    if (self.spelling == "SIMILAR") Expect("TO");
    Expressions arguments{left, Parse(self.power)};
    if (Accept("ESCAPE")) arguments.push_back(Parse(self.power));
    return fn::Call(self.spelling, std::move(arguments));
  }

  Expression Negated(const Expression& left, const Operator& self) {
    const Operator* const next = OperatorFor(Peek());
    if (next == nullptr || next == &self || next->power != self.power)
      Unexpected("BETWEEN, IN, LIKE or SIMILAR TO");
    Take();
    return !(this->*next->finish)(left, *next);
  }

  Expression Element(const Expression& left, const Operator& /*self*/) {
    return fn::At(left, Before("]"));
  }

  Expression Member(const Expression& left, const Operator& /*self*/) {
    if (Peek().kind != kWord && Peek().kind != kQuotedName) Unexpected("a field's name");
    return fn::Get(left, Take().text);
  }

  // Operands

  Expression Operand() {
    if (auto literal = sql::TakeLiteral(*this)) return *std::move(literal);
    if (Accept("NOT")) return !Parse(Power::kNot);
    if (Accept("-")) return -Parse(Power::kSign);
    if (Accept("+")) return Parse(Power::kSign);
    if (Accept("(")) return Before(")");
    if (Accept("CASE")) return Case();
    if (Peek().kind == kQuotedName) return Col(Take().text);
    const bool is_constructor = (Peek().Is("ARRAY") || Peek().Is("MAP")) && Peek(1).Is("[");
    if (Peek().kind != kWord || IsAnyOf(Peek(), kReserved) || is_constructor)
      Unexpected("a column or a constant");
    const Token& word = Take();
    if (Accept("(")) return Invocation(word);
    return IsAnyOf(word, kBare) ? fn::Call(word.text) : Col(word.text);
  }

  Expression Case() {
    const auto subject = Peek().Is("WHEN") ? std::nullopt : std::optional(Parse());
    Expressions arguments;
    Expect("WHEN");
    do {
      arguments.push_back(subject ? subject->In(List()) : Parse());
      arguments.push_back(After("THEN"));
    } while (Accept("WHEN"));
    arguments.push_back(Accept("ELSE") ? Parse() : Value());
    Expect("END");
    return fn::Call("CASE", std::move(arguments));
  }

  /// What follows a name and its opening parenthesis.
  Expression Invocation(const Token& name) {
    struct Form {
      std::string_view name;
      Expression (Parser::*parse)(const Token& name);
    };
    static constexpr auto kForms = std::to_array<Form>({
        {"CAST", &Parser::Cast},
        {"TRY_CAST", &Parser::Cast},
        {"NULLIF", &Parser::NullIf},
        {"SUBSTRING", &Parser::Substring},
        {"POSITION", &Parser::Position},
        {"TRIM", &Parser::Trim},
        {"JSON_VALUE", &Parser::JsonValue},
        {"EXTRACT", &Parser::Extract},
        {"FLOOR", &Parser::ToUnit},
        {"CEIL", &Parser::ToUnit},
        {"CEILING", &Parser::ToUnit},
        {"TIMESTAMPADD", &Parser::UnitFirst},
        {"TIMESTAMPDIFF", &Parser::UnitFirst},
    });
    const auto* const form =
        std::ranges::find_if(kForms, [&](const Form& one) { return name.Is(one.name); });
    const Expression call = form == kForms.end() ? Plain(name) : (this->*form->parse)(name);
    Expect(")");
    return Peek().Is("FILTER") ? Filtered(call) : call;
  }

  Expression Named(const Token& name, const Expressions& arguments) const {
    return At(name, [&] { return fn::Call(name.text, arguments); });
  }

  Expression Plain(const Token& name) {
    if (name.Is("COUNT") && Accept("*")) return fn::Count();
    const bool distinct = Accept("DISTINCT");
    const Expression call = Named(name, Peek().Is(")") ? Expressions() : List());
    return distinct ? At(name, [&] { return fn::Distinct(call); }) : call;
  }

  /// Aggregates pass over NULL, so a filter makes the other rows that.
  Expression Filtered(const Expression& aggregate) {
    const auto* call = As<Call>(aggregate);
    if (call == nullptr || !IsAggregate(call->function))
      FailAt(Peek(), "only an aggregate takes a FILTER");
    Expect("FILTER ( WHERE");
    Call filtered = *call;
    const Expression value = call->arguments.empty() ? 1 : call->arguments.front();
    filtered.arguments = {fn::IfThenElse(Before(")"), value, Value())};
    return MakeCall(std::move(filtered));
  }

  Expression Cast(const Token& name) {
    const Expression value = Before("AS");
    const Token& spelling = Peek();
    const auto [type, max_length] = sql::TakeType(*this);
    Expression cast = Named(name, {value, fn::NullOf(type)});
    if (const auto* constant = As<Literal>(value);
        max_length && (constant == nullptr || !constant->value.is_null())) {
      if (type.id() != DataType::Id::kString) {
        FailAt(spelling, "only text that is not nested can be cut to a length; use STRING or BYTES",
               ErrorKind::kUnsupported);
      }
      cast = fn::Call("LEFT", {cast, *max_length});
    }
    return type.nullable() ? cast : fn::Call("NOT NULL", {cast, cast.IsNull()});
  }

  Expression NullIf(const Token& /*name*/) {
    const Expression value = Before(",");
    return fn::IfThenElse(value == Parse(), Value(), value);
  }

  Expression Substring(const Token& name) {
    Expressions arguments{Parse()};
    if (!Accept("FROM")) Expect(",");
    arguments.push_back(Parse());
    if (Accept("FOR") || Accept(",")) arguments.push_back(Parse());
    return Named(name, arguments);
  }

  Expression Position(const Token& name) {
    return Named(name, {Parse(Power::kMembership), After("IN")});
  }

  Expression Trim(const Token& /*name*/) {
    std::string_view function = "BTRIM";
    if (Accept("LEADING")) {
      function = "LTRIM";
    } else if (Accept("TRAILING")) {
      function = "RTRIM";
    } else {
      Accept("BOTH");
    }
    const Expression first = Peek().Is("FROM") ? " " : Parse();
    return fn::Call(function, Accept("FROM") ? Expressions{Parse(), first} : Expressions{first});
  }

  Expression JsonValue(const Token& name) {
    Expressions arguments{Before(","), Parse(), fn::NullOf(DataType::String()), "NULL", Value(),
                          "NULL",      Value()};
    if (Accept("RETURNING")) arguments[2] = fn::NullOf(sql::TakeType(*this).type);
    while (Peek().Is("NULL") || Peek().Is("ERROR") || Peek().Is("DEFAULT")) {
      const std::string behaviour = AsciiUpper(Take().text);
      const Expression fallback = behaviour == "DEFAULT" ? Parse() : Value();
      const bool on_empty = Accept("ON EMPTY");
      if (!on_empty) Expect("ON ERROR");
      arguments[on_empty ? 3 : 5] = behaviour;
      arguments[on_empty ? 4 : 6] = fallback;
    }
    return Named(name, arguments);
  }

  Expression Extract(const Token& name) {
    return Named(name, {sql::TakeUnit(*this), After("FROM")});
  }

  Expression ToUnit(const Token& name) {
    Expressions arguments{Parse()};
    if (Accept("TO")) arguments.emplace_back(sql::TakeUnit(*this));
    return Named(name, arguments);
  }

  Expression UnitFirst(const Token& name) {
    return Named(name, {sql::TakeUnit(*this), After(","), After(",")});
  }

  int depth_ = 0;
};

}  // namespace

Expression ParseSql(std::string_view text) { return Parser(text).Whole(); }

}  // namespace tailrace
