#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "connector/source.h"
#include "postgres/codec/row_decoder.h"
#include "postgres/read_options.h"
#include "postgres/table.h"

namespace tailrace::postgres {

enum class Metadata : uint8_t { kLsn, kEventType, kTimestamp, kShard, kDatabase, kTable };

/// Which metadata a column of this name stands for in a change stream, if any.
std::optional<Metadata> MetadataNamed(std::string_view name);

/// Where and when a row was changed, or else seen by a snapshot.
struct Origin {
  Lsn lsn = 0;
  int64_t micros = 0;
};

/// A requested column, matched with the table.
struct BoundColumn {
  WireColumn wire;
  /// Either this is set, or the column is physical.
  std::optional<Metadata> metadata;

  const std::string& name() const { return wire.declared.name; }
};

std::string MetadataText(Metadata metadata, const Table& table, Origin origin, RowKind kind);

/// One job's read of one table: what its enumerator and each of its readers start from.
struct TableRead {
  /// The quoted names that the user's `table_name` can mean. The last is the one that SQL gives it.
  Names NameReadings() const;
  /// Looks the table up by those.
  Table Describe(Connection& connection) const;

  /// Throws unless the table has the requested columns, of fitting types, and the declared key.
  /// Each column gets the cheaper format that works for it.
  std::vector<BoundColumn> Bind(const Table& table) const;

  std::unique_ptr<RowDecoder> MakeDecoder(const Table& table,
                                          const std::vector<BoundColumn>& columns,
                                          std::optional<int64_t> batch_rows) const;

  /// Empty unless the rows are upserts.
  Names UpsertKey() const;

  /// `start_time` as an instant.
  int64_t StartMicros() const;

  ReadOptions options;
  Names declared_key;
  ReadRequest request;
  JobContext context;
};

/// The names of the columns that are not metadata.
Names PhysicalNames(const std::vector<BoundColumn>& columns);

}  // namespace tailrace::postgres
