#pragma once

#include <map>
#include <string>
#include <string_view>

#include "core/text.h"

// The parts from which a query is put together.
namespace tailrace::flink_sql {

/// The name of a column that the query adds for its own use.
std::string Own(std::string_view name);
std::string Own(std::string_view name, size_t number);

/// A table, or a query of the WITH clause.
struct Relation {
  std::string name;
  /// The plan's, and any that the query has added.
  Names columns;
  /// The key of the rows' origin, if its changes keep their order.
  Names key = {};
};

/// What is selected from a relation.
struct Selection {
  explicit Selection(const Names& kept = {});

  /// Gives the name in SQL.
  std::string Add(const std::string& sql, const std::string& name);

  Names items;
  Names columns;
};

class WithClause {
 public:
  /// Adds a query. `rest` is what follows FROM.
  Relation Select(const Selection& selection, const std::string& rest, Names key = {});

  /// Empty if it has no query.
  std::string ToString() const;

 private:
  /// By their SQL, so that a step that two readers need alike is written once.
  std::map<std::string, std::string> names_;
  Names steps_;
};

}  // namespace tailrace::flink_sql
