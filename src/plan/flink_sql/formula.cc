#include "plan/flink_sql/formula.h"

#include <map>

#include "core/schema.h"
#include "expression/builtin.h"
#include "expression/builtins/decimal.h"
#include "expression/resolve.h"

namespace tailrace::flink_sql {

using Id = DataType::Id;

/// One resolved call of a built-in function.
class Operation {
 public:
  Operation(const FormulaWriter& writer, const Expression& whole)
      : writer_(writer), whole_(whole), call_(*As<Call>(whole)) {}

  std::string_view name() const { return call_.builtin->name; }
  size_t size() const { return call_.arguments.size(); }
  const DataType& result() const { return call_.binding->result.type; }

  /// After any conversion.
  DataType type(size_t index) const {
    const auto& conversion = call_.binding->conversions[index];
    return conversion ? conversion->type : ResultType(call_.arguments[index], writer_.schema_);
  }

  std::string operator[](size_t index) const { return OperandAs(index, type(index)); }

  std::string OperandAs(size_t index, const DataType& type) const {
    return writer_.SpellAs(call_.arguments[index], type);
  }

  std::string Unconverted(size_t index) const { return writer_.Spell(call_.arguments[index]); }

  /// Flink takes positions and counts as INT alone.
  std::string Count(size_t index) const { return OperandAs(index, DataType::Int32()); }

  const Value& Constant(size_t index) const { return As<Literal>(call_.arguments[index])->value; }

  /// A unit or a keyword, which the function has found among its own.
  std::string Word(size_t index) const {
    return AsciiUpper(std::get<std::string>(Constant(index)));
  }

  std::string Named(std::string_view name) const {
    Names operands;
    for (size_t i = 0; i < size(); ++i) operands.push_back((*this)[i]);
    return fmt::format("{}({})", name, Join(operands));
  }

  [[noreturn]] void Refuse(std::string_view reason, std::string_view remedy) const {
    flink_sql::Refuse(fmt::format("{}, as {}", whole_.ToString(), reason), remedy);
  }

 private:
  const FormulaWriter& writer_;
  const Expression& whole_;
  const Call& call_;
};

namespace {

using Speller = std::string (*)(const Operation&);

std::string Arithmetic(const Operation& call) {
  const bool joins_text = FamilyOf(call.result()) == TypeFamily::kText;
  return fmt::format("({} {} {})", call[0], joins_text ? "||" : call.name(), call[1]);
}

std::string Remainder(const Operation& call) {
  if (FamilyOf(call.result()) == TypeFamily::kFloat)
    call.Refuse("it has no remainder of floats", "Cast them to decimals.");
  return call.Named("MOD");
}

/// Flink's code for some of these does not compile for the integers below INT.
std::string OfWideNumber(const Operation& call) {
  const bool is_narrow = IsInteger(call.type(0)) && call.type(0).id() < Id::kInt32;
  const std::string sql = fmt::format("{}({}{})", call.name(), is_narrow ? call.Count(0) : call[0],
                                      call.size() > 1 ? ", " + call.Count(1) : "");
  return is_narrow ? SpellCast(sql, call.result()) : sql;
}

std::string Whole(const Operation& call) {
  if (call.size() == 1) return call.Named(call.name());
  const std::string unit = call.Word(1);
  if (call.type(0).id() == Id::kTimestampLtz && (unit == "MINUTE" || unit.ends_with("SECOND")))
    call.Refuse("it rounds an instant only to hours or more", "Cast it to a timestamp first.");
  return fmt::format("{}({} TO {})", call.name(), call[0], unit);
}

std::string Case(const Operation& call) {
  std::string sql = "CASE";
  for (size_t i = 0; i + 1 < call.size(); i += 2) {
    sql += fmt::format(" WHEN {} THEN {}", call[i], call[i + 1]);
  }
  return fmt::format("{} ELSE {} END", sql, call[call.size() - 1]);
}

std::string AmongAll(const Operation& call) {
  if (call.size() == 1) return call[0];
  return call.Named(call.name() == "IFNULL" ? "COALESCE" : call.name());
}

std::string Cast(const Operation& call) {
  if (call.type(0).id() == Id::kNull) return call.OperandAs(0, call.result());
  return fmt::format("{}({} AS {})", call.name(), call[0], SpellType(call.result()));
}

std::string NotNull(const Operation& call) {
  call.Refuse("its casts do not check for NULL", "Leave NOT NULL out of the type.");
}

std::string OfTextAndCounts(const Operation& call) {
  Names operands;
  for (size_t i = 0; i < call.size(); ++i) {
    operands.push_back(IsInteger(call.type(i)) ? call.Count(i) : call[i]);
  }
  return fmt::format("{}({})", call.name(), Join(operands));
}

std::string Trim(const Operation& call) {
  const std::map<char, std::string_view> sides{{'L', "LEADING"}, {'R', "TRAILING"}, {'B', "BOTH"}};
  return fmt::format("TRIM({} {} FROM {})", sides.at(call.name().front()),
                     call.size() > 1 ? call[1] : "' '", call[0]);
}

std::string Match(const Operation& call) {
  return fmt::format("({} {} {}{})", call[0], call.name() == "LIKE" ? "LIKE" : "SIMILAR TO",
                     call[1], call.size() > 2 ? " ESCAPE " + call[2] : "");
}

std::string JsonValue(const Operation& call) {
  std::string sql =
      fmt::format("JSON_VALUE({}, {} RETURNING {}", call[0], call[1], SpellType(call.result()));
  for (size_t i = 3; i + 1 < call.size(); i += 2) {
    const std::string word = call.Word(i);
    sql += word == "NULL" || word == "ERROR" ? ' ' + word
                                             : " DEFAULT " + call.OperandAs(i + 1, call.result());
    sql += i == 3 ? " ON EMPTY" : " ON ERROR";
  }
  return sql + ')';
}

std::string Part(const Operation& call) {
  const DataType whole = call.type(0);
  if (whole.id() == Id::kList) return fmt::format("{}[{}]", call[0], call.Count(1));
  if (whole.id() == Id::kMap) return fmt::format("{}[{}]", call[0], call[1]);
  const auto* const position = std::get_if<int64_t>(&call.Constant(1));
  return fmt::format("({}).{}", call[0],
                     SpellName(position != nullptr ? whole.children()[*position].name
                                                   : std::get<std::string>(call.Constant(1))));
}

/// Flink's TIMESTAMPADD mistypes the finest units, so all are multiples of an interval.
std::string Add(const Operation& call) {
  static const std::map<std::string, std::string_view> kIntervals{
      {"YEAR", "'1' YEAR"},     {"QUARTER", "'3' MONTH"}, {"MONTH", "'1' MONTH"},
      {"WEEK", "'7' DAY"},      {"DAY", "'1' DAY"},       {"HOUR", "'1' HOUR"},
      {"MINUTE", "'1' MINUTE"}, {"SECOND", "'1' SECOND"}, {"MILLISECOND", "'0.001' SECOND"}};
  const auto interval = kIntervals.find(call.Word(0));
  if (interval == kIntervals.end())
    call.Refuse("its intervals are whole milliseconds", "Count in a larger unit.");
  return fmt::format("({} + {} * INTERVAL {})", call.OperandAs(2, call.result()), call[1],
                     interval->second);
}

std::string Difference(const Operation& call) {
  const std::string unit = call.Word(0);
  if (unit == "MILLISECOND" || unit == "MICROSECOND")
    call.Refuse("it counts the difference in seconds at the finest", "Count in a larger unit.");
  // Flink counts weeks by way of seconds, which overflow after 68 years.
  if (unit == "WEEK") return fmt::format("(TIMESTAMPDIFF(DAY, {}, {}) / 7)", call[1], call[2]);
  return fmt::format("TIMESTAMPDIFF({}, {}, {})", unit, call[1], call[2]);
}

std::string Keyword(const Operation& call) { return std::string(call.name()); }

/// For the functions that are not just `NAME(operands)`.
const std::map<std::string_view, Speller>& Spellers() {
  static const std::map<std::string_view, Speller> kSpellers{
      {"+", Arithmetic},
      {"-", Arithmetic},
      {"*", Arithmetic},
      {"/", Arithmetic},
      {"%", Remainder},
      {"MOD", Remainder},
      {"NEGATIVE", [](const Operation& call) { return fmt::format("(- {})", call[0]); }},
      {"SIGN", OfWideNumber},
      {"ROUND", OfWideNumber},
      {"TRUNCATE", OfWideNumber},
      {"FLOOR", Whole},
      {"CEIL", Whole},
      {"CEILING", Whole},
      {"CASE", Case},
      {"IF", Case},
      {"COALESCE", AmongAll},
      {"IFNULL", AmongAll},
      {"GREATEST", AmongAll},
      {"LEAST", AmongAll},
      {"CAST", Cast},
      {"TRY_CAST", Cast},
      {"NOT NULL", NotNull},
      {"SUBSTRING", OfTextAndCounts},
      {"SUBSTR", OfTextAndCounts},
      {"LEFT", OfTextAndCounts},
      {"RIGHT", OfTextAndCounts},
      {"LPAD", OfTextAndCounts},
      {"RPAD", OfTextAndCounts},
      {"SPLIT_INDEX", OfTextAndCounts},
      {"REGEXP_EXTRACT", OfTextAndCounts},
      {"LTRIM", Trim},
      {"RTRIM", Trim},
      {"BTRIM", Trim},
      {"POSITION",
       [](const Operation& call) { return fmt::format("POSITION({} IN {})", call[0], call[1]); }},
      {"LIKE", Match},
      {"SIMILAR", Match},
      {"JSON_VALUE", JsonValue},
      {"AT", Part},
      {"GET", Part},
      {"EXTRACT",
       [](const Operation& call) {
         return fmt::format("EXTRACT({} FROM {})", call.Word(0), call[1]);
       }},
      {"DATETIME_PLUS", Add},
      {"TIMESTAMPADD", Add},
      {"TIMESTAMPDIFF", Difference},
      {"TO_TIMESTAMP_LTZ",
       [](const Operation& call) {
         return fmt::format("TO_TIMESTAMP_LTZ({}, {})", call.Unconverted(0), call.Count(1));
       }},
      {"CURRENT_TIMESTAMP", Keyword},
      {"CURRENT_DATE", Keyword},
      {"CURRENT_TIME", Keyword},
      {"LOCALTIMESTAMP", Keyword},
      {"LOCALTIME", Keyword},
  };
  return kSpellers;
}

std::string SpellBuiltin(const Operation& call) {
  const auto special = Spellers().find(call.name());
  if (special != Spellers().end() && special->second == Cast) return Cast(call);
  const std::string sql =
      special != Spellers().end() ? special->second(call) : call.Named(call.name());
  // Flink's SQL and its Table API give some decimals different digits.
  return IsDecimal(call.result()) ? SpellCast(sql, call.result()) : sql;
}

}  // namespace

std::string FormulaWriter::Write(const Expression& expression) const {
  return Spell(Resolve(expression, schema_, zone_));
}

std::string FormulaWriter::WriteAs(const Expression& expression, const DataType& type) const {
  return SpellAs(Resolve(expression, schema_, zone_), type);
}

std::string FormulaWriter::WriteCondition(const Expression& expression) const {
  return WriteAs(expression, DataType::Bool());
}

DataType FormulaWriter::TypeOf(const Expression& expression) const {
  return ResultType(Resolve(expression, schema_, zone_), schema_).Nullable();
}

std::string FormulaWriter::SpellAs(const Expression& expression, const DataType& type) const {
  const DataType given = ResultType(expression, schema_).Nullable();
  if (given.id() == Id::kNull) return SpellCast("NULL", type);
  return given == type.Nullable() ? Spell(expression) : SpellCast(Spell(expression), type);
}

std::string FormulaWriter::Spell(const Expression& expression) const {
  if (const auto* column = As<ColumnRef>(expression)) return column_(column->name);
  if (const auto* literal = As<Literal>(expression))
    return SpellConstant(literal->value, literal->type, zone_);
  const Call& call = *As<Call>(expression);
  if (call.builtin != nullptr) return SpellBuiltin({*this, expression});

  Names operands;
  for (const Expression& operand : call.arguments) {
    const bool is_untyped = ResultType(operand, schema_).id() == Id::kNull;
    if (is_untyped && IsComparison(call.function)) return SpellCast("NULL", DataType::Bool());
    operands.push_back(is_untyped ? SpellAs(operand, DataType::Bool()) : Spell(operand));
  }
  return FormatCall(call.function, operands);
}

}  // namespace tailrace::flink_sql
