#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/text.h"
#include "postgres/codec/pg_type.h"
#include "postgres/sql.h"

namespace tailrace::postgres {

/// The values of `pg_class.relkind`.
namespace relkind {
constexpr char kTable = 'r';
constexpr char kPartitioned = 'p';
constexpr char kView = 'v';
constexpr char kForeign = 'f';
}  // namespace relkind

struct Column {
  std::string name;
  int number = 0;
  PgType type;
  Oid type_oid = 0;
  /// The type under any domains, which is the one that queries report.
  Oid base_type_oid = 0;
  bool not_null = false;
  bool generated = false;
  /// "oid:label" for each label, sorted, if the column holds an enum.
  Names enum_labels;
  /// Changes with any DDL on the column.
  std::string version;
  /// How SQL names the base type, with no length or precision.
  std::string base_type_name = {};
  /// True if its collation takes some different texts for equal.
  bool is_loosely_collated = false;
};

struct UniqueKey {
  Names columns;
  bool primary = false;
  /// A deferrable key can hold duplicates in the middle of a transaction.
  bool immediate = true;
};

/// A table itself, or one of the partitions or children that are read with it.
struct Member {
  Oid oid = 0;
  /// Quoted, with its schema.
  std::string name;
  char kind = relkind::kTable;
  bool logged = true;
  /// Changes when the rows are truncated or rewritten.
  Oid file = 0;
  /// Changes when the member is attached anew.
  std::string link;
  /// The parts of `name`, unquoted.
  std::string schema;
  std::string table;
  /// Zero for the table itself.
  Oid parent = 0;
};

/// What the catalogue says of a table, view or foreign table at one moment.
struct Table {
  const Member& root() const { return members.front(); }
  /// As messages spell it.
  std::string label() const { return schema + '.' + name; }

  /// Each is null if there is none.
  const Column* FindColumn(std::string_view column) const;
  const Member* FindMember(Oid oid) const;
  const UniqueKey* primary_key() const;

  /// Throws, with a suggestion, if there is none.
  const Column& ColumnNamed(const std::string& column) const;
  /// A unique key within `declared`, or the primary key if that is empty. One of exactly those
  /// columns comes first.
  const UniqueKey* KeyWithin(const Names& declared) const;
  /// Throws unless the columns are unique, as far as the catalogue can tell.
  void CheckKey(const Names& declared) const;

  /// The members' OIDs as an SQL array.
  std::string MemberOids() const;

  std::string database;
  std::string schema;
  std::string name;
  /// True if row-level security hides rows from this role.
  bool row_security = false;
  /// False if the role may select only some columns, which leaves out `ctid` and `tableoid`.
  bool system_columns_readable = true;
  /// The table itself comes first.
  std::vector<Member> members;
  std::vector<Column> columns;
  std::vector<UniqueKey> keys;
  /// True if `members` holds a chosen set of partitions, which new ones do not join.
  bool has_fixed_partitions = false;
  /// If that set leaves rows out, the SQL condition for those that it holds.
  std::string restriction;
};

}  // namespace tailrace::postgres
