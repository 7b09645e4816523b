#pragma once

#include <optional>
#include <vector>

#include "core/calendar.h"
#include "tailrace/expression.h"

namespace tailrace {

/// Checks names and types, and gives each constant the meaning that its neighbour implies: text
/// beside a date is a date, a float beside a decimal is the digits as typed, and so on. In the
/// result, the candidates of an IN are constants that can be matched by hashing.
Expression Resolve(const Expression& expression, const Schema& schema, const TimeZone& zone);

/// The same for one that is compared with something of type `other`.
Expression ResolveBeside(const Expression& expression, const DataType& other, const Schema& schema,
                         const TimeZone& zone);

bool AreComparable(const DataType& left, const DataType& right);

/// The type in which Flink holds values of both types, if there is one.
std::optional<DataType> CommonType(const DataType& left, const DataType& right);

/// Not yet resolved.
Expression CastTo(const Expression& operand, const DataType& type);

/// True if evaluating it may raise an error for some row.
bool CanFail(const Expression& resolved, const Schema& schema);

/// False if the same row may give another result later, as with CURRENT_TIMESTAMP.
bool IsDeterministic(const Expression& expression);

/// Puts a column for each field of its struct in place of each FLATTEN among `columns`.
std::vector<Expression> ExpandFlattened(const std::vector<Expression>& columns,
                                        const Schema& schema);

DataType ResultType(const Expression& expression, const Schema& schema);

/// Throws unless the expression is true, false or NULL.
void CheckIsCondition(const Expression& expression, const Schema& schema);

}  // namespace tailrace
