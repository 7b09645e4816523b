#include "postgres/scan/key_ranges.h"

#include <algorithm>
#include <span>

#include "postgres/scan/scan_query.h"

namespace tailrace::postgres {
namespace {

// A checkpoint waits for each reader to finish its range, and a crash wastes as much.
constexpr int64_t kSmallestRangeBytes = 2 << 20;
constexpr int64_t kLargestRangeBytes = 32 << 20;
constexpr int64_t kRangesOfASmallTable = 16;
/// Each checkpoint stores all bounds.
constexpr int64_t kMostRanges = 4096;
/// Enough for ranges to differ by about a fifth.
constexpr int64_t kSampledPagesPerRange = 32;
constexpr int64_t kMostSampledPages = 8 * kMostRanges;

/// True if the built-in operators order it, its text is exact, and a change stream carries it.
bool CanCutBy(const Column& column) {
  const PgType& type = column.type;
  const bool is_domain_over_enum =
      type.scalar == Scalar::kEnum && column.type_oid != column.base_type_oid;
  return column.not_null && !column.generated && type.scalar != Scalar::kOther &&
         type.dimensions == 0 && !is_domain_over_enum;
}

std::vector<KeyColumn> ChooseKey(Connection& connection, const Table& table,
                                 const Names& declared_key) {
  const UniqueKey* const unique = table.KeyWithin(declared_key);
  if (unique == nullptr) return {};
  std::vector<KeyColumn> key;
  for (const std::string& name : unique->columns) {
    const Column& column = table.ColumnNamed(name);
    if (!CanCutBy(column)) return {};
    const Rows collation = connection.QueryCatalog(fmt::format(
        R"(SELECT format('%s.%I', collnamespace::regnamespace, collname)
           FROM pg_attribute JOIN pg_collation c ON c.oid = attcollation
           WHERE attrelid = {} AND attnum = {})",
        table.root().oid, column.number));
    key.push_back({name, column.type_oid, column.base_type_oid,
                   collation.empty() ? "" : collation[0].Text()});
  }
  return key;
}

/// The collation is named, so that ranges keep their meaning if the column's is changed.
Names Collated(const std::vector<KeyColumn>& key, Names parts) {
  for (size_t i = 0; i < key.size(); ++i) {
    if (!key[i].collation.empty()) parts[i] += " COLLATE " + key[i].collation;
  }
  return parts;
}

Names CollatedColumns(const std::vector<KeyColumn>& key) {
  Names columns;
  for (const KeyColumn& column : key) columns.push_back(QuoteIdentifier(column.name));
  return Collated(key, std::move(columns));
}

std::string Compare(std::span<const std::string> parts, std::string_view comparison,
                    std::span<const std::string> bound) {
  Names literals;
  for (const std::string& value : bound) literals.push_back(QuoteLiteral(value));
  return fmt::format("({}) {} ({})", Join({parts.begin(), parts.end()}), comparison,
                     Join(literals));
}

std::vector<Names> SampleBounds(Connection& connection, const Table& table,
                                const std::vector<KeyColumn>& key, int64_t ranges, double share) {
  Names aliases;
  Names items = CollatedColumns(key);
  for (size_t i = 0; i < key.size(); ++i) aliases.push_back(fmt::format("k{}", i));
  // A lock that stayed would make the readers queue behind DDL that waits for it.
  const Rows firsts = connection.Query(fmt::format(
      R"(SAVEPOINT sample; SET LOCAL jit = off; {0} {1}
         SELECT DISTINCT ON (part) {2}
         FROM (SELECT *, pg_catalog.ntile({3}) OVER (ORDER BY {2}) AS part
               FROM (SELECT {4} FROM {5} TABLESAMPLE SYSTEM ({6}) WHERE {7}) sample ({2})) cut
         WHERE part > 1 ORDER BY part, {2};
         ROLLBACK TO sample; RELEASE sample)",
      TextOutputSettings("SET LOCAL"), kBuiltInsFirst, Join(aliases), ranges, Join(items),
      table.root().name, 100 * share, table.restriction.empty() ? "true" : table.restriction));
  std::vector<Names> bounds;
  for (Rows::Row row : firsts) {
    for (std::string& part : bounds.emplace_back(key.size())) part = row.Text();
  }
  return bounds;
}

}  // namespace

KeyRanges KeyRanges::Plan(Connection& connection, const Table& table, const Names& declared_key) {
  const Rows sizes = connection.QueryCatalog(fmt::format(
      R"(SELECT coalesce(sum(pg_table_size(member)), 0),
                coalesce(sum(pg_relation_size(member) / current_setting('block_size')::int), 0)
         FROM unnest({}) member)",
      table.MemberOids()));
  Rows::Row size = sizes[0];
  const auto bytes = size.Number<int64_t>();
  const auto pages = size.Number<double>();
  const int64_t range_bytes =
      std::clamp(bytes / kRangesOfASmallTable, kSmallestRangeBytes, kLargestRangeBytes);
  const int64_t count = std::min(bytes / range_bytes, kMostRanges);
  if (count < 2) return {};
  KeyRanges ranges{ChooseKey(connection, table, declared_key)};
  if (ranges.key.empty()) return {};
  const auto sampled =
      static_cast<double>(std::min(count * kSampledPagesPerRange, kMostSampledPages));
  ranges.bounds =
      SampleBounds(connection, table, ranges.key, count, sampled / std::max(sampled, pages));
  ranges.read_at.assign(ranges.bounds.size() + 1, kUnread);
  return ranges;
}

Names KeyRanges::KeyNames() const {
  Names names;
  for (const KeyColumn& column : key) names.push_back(column.name);
  return names;
}

std::string KeyRanges::Condition(size_t range, const Table& table) const {
  const Names all_columns = CollatedColumns(key);
  std::span<const std::string> columns = all_columns;
  std::span<const std::string> lower;
  std::span<const std::string> upper;
  if (range > 0) lower = bounds.at(range - 1);
  if (range < bounds.size()) upper = bounds[range];
  Names conditions;
  // An index scan heeds only the first column of a comparison of rows when it decides to stop.
  while (columns.size() > 1 && !lower.empty() && !upper.empty() && lower[0] == upper[0]) {
    conditions.push_back(Compare(columns.first(1), "=", lower.first(1)));
    for (auto* parts : {&columns, &lower, &upper}) *parts = parts->subspan(1);
  }
  const auto limit = [&](std::span<const std::string> bound, std::string_view exact,
                         std::string_view loose) {
    if (bound.empty()) return;
    conditions.push_back(Compare(columns, exact, bound));
    // Nor does such a comparison rule out any partition.
    if (columns.size() > 1 && table.members.size() > 1)
      conditions.push_back(Compare(columns.first(1), loose, bound.first(1)));
  };
  limit(lower, ">=", ">=");
  limit(upper, "<", "<=");
  return Join(conditions, " AND ");
}

std::string KeyRanges::RangeOf(const Names& parts) const {
  const Names collated = Collated(key, parts);
  std::string sql = "CASE";
  for (size_t range = 0; range < bounds.size(); ++range)
    sql += fmt::format(" WHEN {} THEN {}", Compare(collated, "<", bounds[range]), range);
  return fmt::format("{} ELSE {} END", sql, bounds.size());
}

KeyRanges KeyRanges::Merged() const {
  KeyRanges merged{.read_at = {read_at.front()}};
  for (size_t range = 1; range < read_at.size(); ++range) {
    if (read_at[range] == merged.read_at.back()) continue;
    merged.key = key;
    merged.bounds.push_back(bounds[range - 1]);
    merged.read_at.push_back(read_at[range]);
  }
  return merged;
}

}  // namespace tailrace::postgres
