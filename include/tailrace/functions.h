#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "tailrace/export.h"
#include "tailrace/expression.h"

// Flink's functions, with its result types and values. An overflow is an error of kind kData.
namespace tailrace {

/// Also joins text, and moves a date or time by an interval.
TAILRACE_EXPORT Expression operator+(const Expression& left, const Expression& right);
TAILRACE_EXPORT Expression operator-(const Expression& left, const Expression& right);
TAILRACE_EXPORT Expression operator*(const Expression& left, const Expression& right);
/// The quotient of integers is cut toward zero.
TAILRACE_EXPORT Expression operator/(const Expression& left, const Expression& right);
TAILRACE_EXPORT Expression operator%(const Expression& left, const Expression& right);
TAILRACE_EXPORT Expression operator-(const Expression& operand);

namespace fn {

/// Any function by its name in SQL, in any case: `Call("LPAD", {Col("code"), 8, "0"})`. Those
/// below are the ones with a syntax of their own there, and the most common.
TAILRACE_EXPORT Expression Call(std::string_view name, std::vector<Expression> arguments = {});

/// Of rows.
inline Expression Count() { return Call("COUNT"); }
inline Expression Count(const Expression& value) { return Call("COUNT", {value}); }
inline Expression Sum(const Expression& value) { return Call("SUM", {value}); }
/// 0 where `Sum` is NULL.
inline Expression Sum0(const Expression& value) { return Call("SUM0", {value}); }
inline Expression Avg(const Expression& value) { return Call("AVG", {value}); }
inline Expression Min(const Expression& value) { return Call("MIN", {value}); }
inline Expression Max(const Expression& value) { return Call("MAX", {value}); }
/// The same aggregate, counting each value once: `Distinct(Count(Col("buyer")))`.
TAILRACE_EXPORT Expression Distinct(const Expression& aggregate);

inline Expression NullOf(const DataType& type) { return Lit(Value(), type.Nullable()); }
inline Expression Cast(const Expression& value, const DataType& type) {
  return Call("CAST", {value, NullOf(type)});
}
/// NULL where `Cast` fails.
inline Expression TryCast(const Expression& value, const DataType& type) {
  return Call("TRY_CAST", {value, NullOf(type)});
}

/// A branch raises no error for the rows that do not take it.
inline Expression IfThenElse(const Expression& condition, const Expression& if_true,
                             const Expression& otherwise) {
  return Call("CASE", {condition, if_true, otherwise});
}
inline Expression Coalesce(std::vector<Expression> values) {
  return Call("COALESCE", std::move(values));
}
inline Expression IfNull(const Expression& value, const Expression& replacement) {
  return Call("IFNULL", {value, replacement});
}

inline Expression Concat(std::vector<Expression> parts) { return Call("CONCAT", std::move(parts)); }
inline Expression Like(const Expression& text, const Expression& pattern) {
  return Call("LIKE", {text, pattern});
}
inline Expression SimilarTo(const Expression& text, const Expression& pattern) {
  return Call("SIMILAR", {text, pattern});
}
/// From 1, or 0 if it is absent.
inline Expression Position(const Expression& needle, const Expression& haystack) {
  return Call("POSITION", {needle, haystack});
}
/// NULL if the path leads to no scalar of this type.
inline Expression JsonValue(const Expression& json, const Expression& path,
                            const DataType& type = DataType::String()) {
  return Call("JSON_VALUE", {json, path, NullOf(type)});
}

// A unit is spelt as in SQL: "YEAR", "DAY", "MILLISECOND" and so on.
/// To add to a date or time, or to subtract from one.
inline Expression Interval(const Expression& count, const std::string& unit) {
  return Call("INTERVAL", {count, unit});
}
inline Expression Extract(const std::string& unit, const Expression& time) {
  return Call("EXTRACT", {unit, time});
}
inline Expression Floor(const Expression& time, const std::string& unit) {
  return Call("FLOOR", {time, unit});
}
inline Expression Ceil(const Expression& time, const std::string& unit) {
  return Call("CEIL", {time, unit});
}
/// By a pattern of Java's, such as "yyyy-MM-dd".
inline Expression DateFormat(const Expression& time, const Expression& pattern) {
  return Call("DATE_FORMAT", {time, pattern});
}

/// A list's element, counted from 1, or a map's value.
inline Expression At(const Expression& collection, const Expression& key) {
  return Call("AT", {collection, key});
}
/// A struct's field, by name or counted from 0.
inline Expression Get(const Expression& row, const Expression& field) {
  return Call("GET", {row, field});
}

}  // namespace fn
}  // namespace tailrace
