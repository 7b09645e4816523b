// The transformations that are only a projection or a filter underneath.
#include <algorithm>

#include "core/arrow_bridge.h"
#include "core/option_reader.h"
#include "core/schema.h"
#include "expression/node.h"
#include "expression/resolve.h"
#include "tailrace/data_frame.h"

namespace tailrace {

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

}  // namespace tailrace
