#include "postgres/catalog.h"

#include <map>
#include <mutex>
#include <optional>
#include <set>

namespace tailrace::postgres {
namespace {

/// No client of Hologres, which passes for PostgreSQL 11, relies on these.
bool HasModernCatalog(const Connection& connection) {
  return connection.server_version() >= 120'000;
}

/// SQL for what changes whenever a catalogue row does.
std::string RowVersion(const Connection& connection, std::string_view alias) {
  return HasModernCatalog(connection) ? fmt::format("{}.xmin::text", alias) : "'0'::text";
}

struct Definition {
  std::vector<Column> columns;
  std::vector<UniqueKey> keys;
};

class DefinitionCache {
 public:
  static DefinitionCache& Instance() {
    static auto* const instance = new DefinitionCache;  // Jobs may outlive `main`.
    return *instance;
  }

  std::optional<Definition> Find(const std::string& key, Duration ttl) {
    const std::scoped_lock lock(mutex_);
    const auto found = entries_.find(key);
    if (found == entries_.end() || Clock::now() - found->second.added >= ttl) return std::nullopt;
    return found->second.definition;
  }

  void Add(const std::string& key, const Definition& definition, Duration ttl) {
    const std::scoped_lock lock(mutex_);
    std::erase_if(entries_, [](const auto& entry) { return entry.second.expiry <= Clock::now(); });
    entries_[key] = {definition, Clock::now(), Clock::now() + ttl};
  }

 private:
  struct Entry {
    Definition definition;
    Clock::time_point added;
    Deadline expiry;
  };

  std::mutex mutex_;
  std::map<std::string, Entry> entries_;
};

/// `peeled` follows each column's type through its domains and at most one array.
std::vector<Column> ReadColumns(Connection& connection, Oid table) {
  const Rows rows = connection.QueryCatalog(fmt::format(
      R"(WITH RECURSIVE peeled(attnum, depth, type, modifier, dimensions, base) AS (
          SELECT attnum, 0, atttypid, atttypmod, attndims::int, NULL::oid
          FROM pg_attribute WHERE attrelid = {0} AND attnum > 0 AND NOT attisdropped
        UNION ALL
          SELECT attnum, depth + 1, CASE typtype WHEN 'd' THEN typbasetype ELSE typelem END,
                 greatest(modifier, typtypmod), greatest(dimensions, typndims),
                 CASE typtype WHEN 'd' THEN base ELSE type END
          FROM peeled JOIN pg_type t ON t.oid = type
          WHERE typtype = 'd' OR (base IS NULL AND typoutput = 'array_out'::regproc))
      SELECT DISTINCT ON (attnum) attname, attnum, format_type(atttypid, atttypmod), type,
             typtype = 'e', modifier, CASE WHEN base IS NULL THEN 0 ELSE greatest(dimensions, 1) END,
             typdelim, atttypid, coalesce(base, type), attnotnull, {1},
             ARRAY(SELECT concat(e.oid, ':', enumlabel) FROM pg_enum e WHERE enumtypid = type), {2},
             format_type(coalesce(base, type), -1),
             EXISTS (SELECT FROM pg_collation c WHERE c.oid = attcollation AND {3})
      FROM peeled JOIN pg_attribute a USING (attnum) JOIN pg_type t ON t.oid = type
      WHERE attrelid = {0} ORDER BY attnum, depth DESC)",
      table, HasModernCatalog(connection) ? "attgenerated <> ''" : "false",
      RowVersion(connection, "a"),
      HasModernCatalog(connection) ? "NOT collisdeterministic" : "false"));
  std::vector<Column> columns;
  for (Rows::Row row : rows) {
    Column& column = columns.emplace_back();
    column.name = row.Text();
    column.number = row.Number<int>();
    column.type.name = row.Text();
    column.type.scalar = ScalarOf(row.Number<Oid>());
    if (row.Flag()) column.type.scalar = Scalar::kEnum;
    column.type.modifier = row.Number<int32_t>();
    column.type.dimensions = row.Number<int>();
    column.type.delimiter = row.Letter();
    column.type_oid = row.Number<Oid>();
    column.base_type_oid = row.Number<Oid>();
    column.not_null = row.Flag();
    column.generated = row.Flag();
    column.enum_labels = row.List();
    std::ranges::sort(column.enum_labels);
    column.version = row.Text();
    column.base_type_name = row.Text();
    column.is_loosely_collated = row.Flag();
  }
  return columns;
}

std::vector<UniqueKey> ReadKeys(Connection& connection, Oid table) {
  const Rows rows = connection.QueryCatalog(fmt::format(
      R"(SELECT ARRAY(SELECT attname FROM generate_series(0, indnkeyatts - 1) n
                      JOIN pg_attribute ON attrelid = indrelid AND attnum = indkey[n] ORDER BY n),
                indisprimary, indimmediate
         FROM pg_index
         WHERE indrelid = {} AND indisunique AND indisvalid AND indpred IS NULL AND indexprs IS NULL)",
      table));
  std::vector<UniqueKey> keys;
  for (Rows::Row row : rows) keys.push_back({row.List(), row.Flag(), row.Flag()});
  return keys;
}

std::vector<Member> ReadDescendants(Connection& connection, Oid table) {
  const Rows rows = connection.QueryCatalog(fmt::format(
      R"(WITH RECURSIVE tree(oid, link, parent) AS (
          SELECT inhrelid, {1}, inhparent FROM pg_inherits i WHERE inhparent = {0}
        UNION ALL
          SELECT inhrelid, {1}, inhparent FROM pg_inherits i JOIN tree ON inhparent = tree.oid)
      SELECT c.oid, nspname, relname, relkind, relpersistence = 'p', relfilenode, link, parent
      FROM tree JOIN pg_class c USING (oid) JOIN pg_namespace n ON n.oid = relnamespace
      WHERE NOT pg_is_other_temp_schema(relnamespace) ORDER BY c.oid, link)",
      table, RowVersion(connection, "i")));
  std::vector<Member> members;
  for (Rows::Row row : rows) {
    const auto oid = row.Number<Oid>();
    if (!members.empty() && members.back().oid == oid) continue;  // It has several parents.
    const std::string schema = row.Text();
    const std::string name = row.Text();
    members.push_back({oid, QuoteTable(schema, name), row.Letter(), row.Flag(), row.Number<Oid>(),
                       row.Text(), schema, name, row.Number<Oid>()});
  }
  return members;
}

[[noreturn]] void FailNoTable(const std::string& name) {
  Fail(ErrorKind::kNotFound,
       "There is no table or view {} in this database. Check its name and the database's, and give "
       "the schema as in schema.table.",
       name);
}

/// The one step that follows the role's search path.
Oid ResolveName(Connection& connection, const Names& readings) {
  Names lookups;
  for (const std::string& name : readings) {
    lookups.push_back(
        fmt::format("pg_catalog.to_regclass({})::pg_catalog.oid", QuoteLiteral(name)));
  }
  const Rows found = connection.Query("SELECT " + Join(lookups));
  Rows::Row row = found[0];
  std::set<std::optional<Oid>> oids;
  for (size_t i = 0; i < readings.size(); ++i) oids.insert(ParseNumber<Oid>(row.Text()));
  oids.erase(std::nullopt);
  if (oids.empty()) FailNoTable(readings.front());
  if (oids.size() > 1) {
    Fail(ErrorKind::kSchema,
         "table_name is ambiguous: {} exists both as typed and in lower case. Put the one that you "
         "mean in double quotes.",
         readings.front());
  }
  return oids.begin()->value();
}

/// The last column gathers the versions of all rows that a `Definition` is made from.
Rows FindTable(Connection& connection, Oid oid) {
  return connection.QueryCatalog(fmt::format(
      R"(SELECT nspname, relname, row_security_active(c.oid), has_table_privilege(c.oid, 'SELECT'),
                relkind, relpersistence = 'p', relfilenode, relhassubclass,
                concat(ARRAY(SELECT {1} FROM pg_attribute x WHERE attrelid = c.oid ORDER BY attnum),
                       ARRAY(SELECT {1} FROM pg_index x WHERE indrelid = c.oid ORDER BY indexrelid),
                       (SELECT sum({1}::int8) FROM pg_enum x))
         FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
         WHERE c.oid = {0} AND relkind IN ('r', 'p', 'm', 'v', 'f'))",
      oid, RowVersion(connection, "x")));
}

}  // namespace

Table DescribeTable(Connection& connection, const Names& readings, Duration cache_ttl,
                    std::string_view version) {
  const Oid oid = ResolveName(connection, readings);
  const Rows found = FindTable(connection, oid);
  if (found.empty()) FailNoTable(readings.front());
  Rows::Row row = found[0];
  Table table;
  table.database = connection.database();
  table.schema = row.Text();
  table.name = row.Text();
  table.row_security = row.Flag();
  table.system_columns_readable = row.Flag();
  const Member root{oid,
                    QuoteTable(table.schema, table.name),
                    row.Letter(),
                    row.Flag(),
                    row.Number<Oid>(),
                    "",
                    table.schema,
                    table.name};
  if (!Contains(readings, root.name) && !Contains(readings, QuoteIdentifier(table.name))) {
    Fail(ErrorKind::kNotFound,
         "There is no table {}: names are cut to 63 bytes. If you mean {}, name it so.",
         readings.front(), root.name);
  }
  if (row.Flag()) table.members = ReadDescendants(connection, oid);
  table.members.insert(table.members.begin(), root);

  if (version.empty() && !HasModernCatalog(connection)) cache_ttl = {};
  const std::string key =
      fmt::format("{} {} {} {}", connection.address(), oid, row.Text(), version);
  auto definition = DefinitionCache::Instance().Find(key, cache_ttl);
  if (!definition) {
    definition = {ReadColumns(connection, oid), ReadKeys(connection, oid)};
    DefinitionCache::Instance().Add(key, *definition, cache_ttl);
  }
  table.columns = std::move(definition->columns);
  // An index of an inheritance parent does not cover its children.
  if (root.kind == relkind::kPartitioned || table.members.size() == 1) {
    table.keys = std::move(definition->keys);
  }
  return table;
}

std::string IdentifyServer(Connection& connection) {
  try {
    return connection
        .QueryCatalog(
            "SELECT concat('system ', system_identifier, ', database ', oid) "
            "FROM pg_control_system(), pg_database WHERE datname = current_database()")[0]
        .Text();
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kPermissionDenied) throw;
    return "";  // Slots and the tables' OIDs are checked too.
  }
}

void CheckSameServer(Connection& connection, const std::string& identity) {
  if (identity.empty()) return;
  const std::string found = IdentifyServer(connection);
  if (found.empty() || found == identity) return;
  Fail(ErrorKind::kContinuity,
       "This job has been reading another server or database ({}) than the one that it reaches now "
       "({}), where its position means nothing. Connect it to the first, or start from a new "
       "snapshot.",
       identity, found);
}

TableSize MeasureTable(Connection& connection, const Table& table) {
  const Rows rows = connection.QueryCatalog(fmt::format(
      R"(SELECT coalesce(max(pages), 0), coalesce(sum(pages), 0)
         FROM (SELECT pg_relation_size(member) / current_setting('block_size')::int AS pages
               FROM unnest({}) member) sizes)",
      table.MemberOids()));
  Rows::Row row = rows[0];
  return {row.Number<int64_t>(), row.Number<int64_t>()};
}

}  // namespace tailrace::postgres
