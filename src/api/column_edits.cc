// The transformations that are only a projection or a filter underneath.
#include <algorithm>

#include "core/arrow_bridge.h"
#include "core/option_reader.h"
#include "core/schema.h"
#include "expression/node.h"
#include "expression/resolve.h"
#include "tailrace/data_frame.h"
#include "tailrace/functions.h"

namespace tailrace {
namespace {

/// Nothing unless a column of `type` holds `value` exactly as it is.
std::optional<Expression> ConstantOf(const Value& value, const DataType& type) {
  // Arrow's cast would parse text, and cut a timestamp to its date.
  if (!AreComparable(TypeOf(value), type)) return std::nullopt;
  if (std::holds_alternative<Timestamp>(value) && type.id() == DataType::Id::kDate) {
    return std::nullopt;
  }
  if (const auto* text = std::get_if<std::string>(&value);
      text && type.id() == DataType::Id::kFixedSizeString &&
      CountCharacters(*text) > type.length()) {
    return std::nullopt;
  }
  try {
    return Lit(value, type);
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace

DataFrame DataFrame::Rename(const std::map<std::string, std::string>& names) const {
  std::vector<Expression> columns;
  for (const Field& field : schema()) {
    const auto renamed = names.find(field.name);
    columns.push_back(Col(field.name).Alias(renamed == names.end() ? field.name : renamed->second));
  }
  return Select(std::move(columns));
}

DataFrame DataFrame::WithColumns(const std::vector<Expression>& columns) const {
  std::vector<Expression> all;
  for (const Field& field : schema()) all.push_back(Col(field.name));
  Names given;
  for (const Expression& column : columns) {
    std::optional<std::string> name = column.node().alias;
    if (const auto* reference = As<ColumnRef>(column); reference && !name) name = reference->name;
    if (name) {
      Require(!Contains(given, *name), "The column '{}' is given twice.", *name);
      given.push_back(*name);
    }
    if (name && Contains(NamesOf(schema()), *name)) {
      all[IndexOf(schema(), *name)] = column;
    } else {
      all.push_back(column);
    }
  }
  return Select(std::move(all));
}

DataFrame DataFrame::DropColumns(const Names& names) const {
  for (const std::string& name : names) IndexOf(schema(), name);
  std::vector<Expression> kept;
  for (const Field& field : schema()) {
    if (!Contains(names, field.name)) kept.push_back(Col(field.name));
  }
  Require(!kept.empty(), "A frame cannot lose all of its columns.");
  return Select(std::move(kept));
}

DataFrame DataFrame::DropNull(const Names& subset) const {
  std::vector<Expression> present;
  for (const std::string& name : subset.empty() ? NamesOf(schema()) : subset) {
    present.push_back(!Col(name).IsNull());
  }
  return Filter(MakeCall(Function::kAnd, std::move(present)));
}

DataFrame DataFrame::FillNull(const Value& value, const Names& subset) const {
  Require(!value.is_null(), "NULL cannot be filled with NULL.");
  for (const std::string& name : subset) IndexOf(schema(), name);
  std::vector<Expression> filled;
  for (const auto& [name, type] : schema()) {
    if (!subset.empty() && !Contains(subset, name)) continue;
    if (const auto constant = ConstantOf(value, type)) {
      if (type.nullable()) filled.push_back(fn::IfNull(Col(name), *constant).Alias(name));
    } else if (!subset.empty()) {
      Fail(ErrorKind::kInvalidType, "The column '{}' is {}, and cannot hold {}. Cast it first.",
           name, type.ToString(), ToString(value));
    }
  }
  return WithColumns(filled);
}

}  // namespace tailrace
