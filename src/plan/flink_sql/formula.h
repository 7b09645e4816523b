#pragma once

#include <functional>
#include <string>

#include "core/calendar.h"
#include "plan/flink_sql/spelling.h"
#include "tailrace/expression.h"

namespace tailrace::flink_sql {

/// Writes expressions over one schema in Flink's SQL. Each conversion that the engine would make is
/// written out, since Flink's own choice may differ.
class FormulaWriter {
 public:
  using ColumnSpeller = std::function<std::string(std::string_view name)>;

  FormulaWriter(Schema schema, const TimeZone& zone, ColumnSpeller column = SpellName)
      : schema_(std::move(schema)), zone_(zone), column_(std::move(column)) {}

  std::string Write(const Expression& expression) const;
  /// Cast to `type`, unless it has it.
  std::string WriteAs(const Expression& expression, const DataType& type) const;
  std::string WriteCondition(const Expression& expression) const;

  DataType TypeOf(const Expression& expression) const;

 private:
  friend class Operation;

  // These take resolved expressions.
  std::string Spell(const Expression& expression) const;
  std::string SpellAs(const Expression& expression, const DataType& type) const;

  Schema schema_;
  TimeZone zone_;
  ColumnSpeller column_;
};

}  // namespace tailrace::flink_sql
