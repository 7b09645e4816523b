#include "postgres/push_down.h"

#include <absl/strings/escaping.h>

#include <cmath>
#include <regex>

#include "core/overloaded.h"
#include "expression/node.h"

namespace tailrace::postgres {
namespace {

using Sql = std::optional<std::string>;

/// In the years 1 to 9999, both sides spell dates alike.
bool IsOrdinary(int64_t micros) {
  return micros >= -62'135'596'800 * kMicrosPerSecond &&
         micros < 253'402'300'800 * kMicrosPerSecond;
}

Sql Typed(std::string_view text, std::string_view type) {
  return fmt::format("{}::pg_catalog.{}", QuoteLiteral(text), type);
}

Sql Spell(const Value& value) {
  return std::visit<Sql>(
      Overloaded{
          [&](bool) { return ToString(value); },
          [&](int64_t) { return ToString(value); },
          [&](const Decimal& number) { return Typed(number.digits, "numeric"); },
          [&](double number) {
            return std::isnan(number) ? Sql() : Typed(ToString(value), "float8");
          },
          [](const std::string& text) { return Contains(text, '\0') ? Sql() : QuoteLiteral(text); },
          [](const Bytes& bytes) {
            return Typed("\\x" + absl::BytesToHexString(bytes.data), "bytea");
          },
          [](Date date) {
            const bool ordinary =
                std::abs(date.days) < 3'000'000 && IsOrdinary(date.days * kMicrosPerDay);
            return ordinary ? Typed(tailrace::Format(date), "date") : Sql();
          },
          [](Time time) { return Typed(tailrace::Format(time), "time"); },
          [&](Timestamp time) {
            return IsOrdinary(time.micros) ? Typed(ToString(value), "timestamp") : Sql();
          },
          [](Instant time) {
            return IsOrdinary(time.micros)
                       ? Typed(tailrace::Format(Timestamp{time.micros}) + "+00", "timestamptz")
                       : Sql();
          },
          [](const auto&) { return Sql(); },
      },
      value);
}

bool IsCanonicalUuid(const std::string& quoted) {
  static const std::regex kUuid("'[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}'");
  return quoted.size() == 38 && std::regex_match(quoted, kUuid);
}

/// False if the column goes through a time zone here, or if Hologres might round a constant to the
/// milliseconds that it stores.
bool AreSameMoments(const WireColumn& column, std::span<const Expression> constants) {
  const bool as_instant = column.declared.type.id() == DataType::Id::kTimestampLtz;
  return as_instant == (column.source.scalar == Scalar::kTimestampTz) &&
         std::ranges::none_of(constants, [&](const Expression& constant) {
           const auto* instant = std::get_if<Instant>(&As<Literal>(constant)->value);
           return instant != nullptr && column.source.modifier == 3 && instant->micros % 1000 != 0;
         });
}

class Translator {
 public:
  Translator(std::span<const BoundColumn> columns, TextComparisons text)
      : columns_(columns), text_(text) {}

  Sql Condition(const Expression& expression) const {
    const auto* call = As<Call>(expression);
    if (call == nullptr) {
      const WireColumn* flag = ColumnOf(expression);
      return flag != nullptr ? QuoteIdentifier(flag->declared.name) : Sql();
    }
    // The server's functions round, overflow and compare text by rules of their own.
    if (call->function >= Function::kBuiltin) return std::nullopt;
    const std::span<const Expression> arguments = call->arguments;
    if (IsComparison(call->function) && As<Literal>(arguments[0]) != nullptr) {
      return Compare(Mirror(call->function), arguments[1], arguments.first(1));
    }
    if (IsComparison(call->function) || call->function == Function::kIn) {
      return Compare(call->function, arguments[0], arguments.subspan(1));
    }
    Names operands;
    for (const Expression& argument : arguments) {
      const Sql operand = Condition(argument);
      if (!operand) return std::nullopt;
      operands.push_back(*operand);
    }
    return FormatCall(call->function, operands);
  }

 private:
  /// Only a column that is read as what it is, and not as text.
  const WireColumn* ColumnOf(const Expression& expression) const {
    const WireColumn* const column = PhysicalColumnOf(expression, columns_);
    return column == nullptr || NeedsText(column->source, column->declared.type) ? nullptr : column;
  }

  Sql Compare(Function function, const Expression& subject,
              std::span<const Expression> constants) const {
    const WireColumn* column = ColumnOf(subject);
    if (column == nullptr || column->source.dimensions > 0) return std::nullopt;
    const std::string name = QuoteIdentifier(column->declared.name);
    Names operands{name};
    for (const Expression& constant : constants) {
      const auto* literal = As<Literal>(constant);
      const Sql sql = literal != nullptr ? Spell(literal->value) : std::nullopt;
      if (!sql) return std::nullopt;
      operands.push_back(*sql);
    }
    switch (const Scalar scalar = column->source.scalar) {
      case Scalar::kText:
      case Scalar::kEnum:
      case Scalar::kUuid:
        return CompareText(function, scalar, std::move(operands));
      case Scalar::kFloat4:
      case Scalar::kFloat8:
        if (function != Function::kGreater && function != Function::kGreaterEqual) break;
        // The server puts NaN above all numbers.
        return FormatCall(Function::kAnd, {FormatCall(function, operands), name + " <> 'NaN'"});
      case Scalar::kTimestamp:
      case Scalar::kTimestampTz:
        if (!AreSameMoments(*column, constants)) return std::nullopt;
        break;
      case Scalar::kTextLike:
      case Scalar::kJsonb:
      case Scalar::kOid:
        return std::nullopt;
      default:
        break;
    }
    return FormatCall(function, operands);
  }

  Sql CompareText(Function function, Scalar scalar, Names operands) const {
    std::string plain = FormatCall(function, operands);
    const bool is_equality = function == Function::kEqual || function == Function::kIn;
    if (scalar == Scalar::kUuid && is_equality &&
        std::all_of(operands.begin() + 1, operands.end(), IsCanonicalUuid)) {
      return plain;
    }
    if (text_ == TextComparisons::kEquality && (is_equality || function == Function::kNotEqual))
      return plain;
    if (text_ != TextComparisons::kAll) return std::nullopt;
    operands.front() += R"(::pg_catalog.text COLLATE pg_catalog."C")";
    std::string by_bytes = FormatCall(function, operands);
    if (scalar != Scalar::kText || !is_equality) return by_bytes;
    // Equal bytes are equal in any collation, and the column's own can use its index.
    return FormatCall(Function::kAnd, {plain, by_bytes});
  }

  std::span<const BoundColumn> columns_;
  TextComparisons text_;
};

}  // namespace

const WireColumn* PhysicalColumnOf(const Expression& expression,
                                   std::span<const BoundColumn> columns) {
  const auto* reference = As<ColumnRef>(expression);
  if (reference == nullptr) return nullptr;
  const auto found = std::ranges::find(columns, reference->name, &BoundColumn::name);
  return found == columns.end() || found->metadata ? nullptr : &found->wire;
}

Names TranslateFilters(const std::vector<Expression>& filters, std::span<const BoundColumn> columns,
                       TextComparisons text) {
  Names conditions;
  for (const Expression& filter : filters) {
    if (const Sql sql = Translator(columns, text).Condition(filter)) conditions.push_back(*sql);
  }
  return conditions;
}

}  // namespace tailrace::postgres
