#include "postgres/split.h"

#include "core/stored.h"

namespace tailrace::postgres {

// The stored format: renaming a field here needs a new version.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(PgType, name, scalar, modifier, dimensions, delimiter)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Column, name, number, type, type_oid, base_type_oid, not_null,
                                   generated, enum_labels, version)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(UniqueKey, columns, primary, immediate)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Member, oid, name, kind, logged, file, link, schema, table,
                                   parent)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Table, database, schema, name, row_security,
                                   system_columns_readable, members, columns, keys,
                                   has_fixed_partitions, restriction)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Origin, lsn, micros)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(PageRange, first, end)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ScanSplit, table, index, snapshot, origin, pages, rows_read,
                                   range, range_condition)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(StreamPosition, lsn, changes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(LastCommit, lsn, micros)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(KeyColumn, name, type_oid, base_type_oid, collation)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(KeyRanges, key, bounds, read_at)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(FormerPartition, member, noticed_at)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(FollowedTable, table, publication_version, snapshot,
                                   former_partitions)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(StreamSplit, tables, publication, slot, anchor, position,
                                   seeks_start, start_micros, start_is_covered, server)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ScannedTable, table, ranges)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(EnumeratorState, outlives_job, unassigned_changes, server, scans)

namespace {

constexpr int kFormatVersion = 3;
/// Splits of this version may lack it.
constexpr const char* kLastCommit = "last_commit";

StreamSplit ParseStreamSplit(const nlohmann::json& stored) {
  auto split = stored.get<StreamSplit>();
  split.last_commit = stored.value(kLastCommit, LastCommit());
  return split;
}

}  // namespace

Split Serialize(const ScanSplit& split) { return Pack(kFormatVersion, "scan", split); }

Split Serialize(const StreamSplit& split) {
  nlohmann::json stored = split;
  stored[kLastCommit] = split.last_commit;
  return Pack(kFormatVersion, "stream", stored);
}

std::string Serialize(const EnumeratorState& state) {
  return Pack(kFormatVersion, "enumerator", state);
}

std::variant<ScanSplit, StreamSplit> ParseSplit(const Split& bytes) {
  return Unpack(kFormatVersion, bytes,
                [](const nlohmann::json& stored) -> std::variant<ScanSplit, StreamSplit> {
                  if (stored.contains("scan")) return stored.at("scan").get<ScanSplit>();
                  return ParseStreamSplit(stored.at("stream"));
                });
}

EnumeratorState ParseEnumeratorState(const std::string& bytes) {
  return UnpackAs<EnumeratorState>(kFormatVersion, "enumerator", bytes);
}

}  // namespace tailrace::postgres
