#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "connector/sink.h"
#include "postgres/client_options.h"

namespace tailrace::postgres {

enum class WriteMode : uint8_t { kAuto, kInsert, kCopyStream, kBulkLoad, kBulkLoadOnConflict };
enum class ConflictAction : uint8_t { kIgnore, kUpdate, kReplace };
enum class DeleteStrategy : uint8_t { kIgnore, kClearColumns, kDeleteOnly, kStandard };
enum class CopyFormat : uint8_t { kBinary, kText, kBinaryRow };
/// What a NULL in an update does.
enum class NullUpdates : uint8_t { kStore, kLeaveColumnOut, kCoalesce };

/// Changes a stored row only if the new value compares so with the stored one.
struct CheckAndPut {
  std::string column;
  /// In SQL. The two tests for NULL look only at the stored value.
  std::string comparison;
  std::optional<std::string> null_as;
};

/// Each is set if the user has capped it.
struct BatchCaps {
  std::optional<int64_t> rows;
  std::optional<int64_t> bytes;
  std::optional<int64_t> total_bytes;
  Duration wait{};
};

struct WriteOptions {
  /// Throws unless each of these options is valid, alone and with the others.
  static WriteOptions Read(OptionReader& read);

  bool uses_copy() const { return mode != WriteMode::kAuto && mode != WriteMode::kInsert; }
  bool has_conflict_sql() const { return conflict_set || conflict_where; }
  SinkNeeds NeedsWith(Names key) const;

  ClientOptions client;
  /// As the user typed it.
  std::string table;
  WriteMode mode = WriteMode::kAuto;
  ConflictAction on_conflict = ConflictAction::kUpdate;
  DeleteStrategy deletes = DeleteStrategy::kStandard;
  NullUpdates null_updates = NullUpdates::kStore;
  bool creates_partitions = false;
  bool fills_not_null = false;
  bool strips_nul = false;
  bool rounds = false;
  bool merges = true;
  std::optional<CheckAndPut> check;
  /// SQL, over `old.` and `excluded.`.
  std::optional<std::string> conflict_set;
  std::optional<std::string> conflict_where;
  BatchCaps caps;
  CopyFormat copy_format = CopyFormat::kBinary;
  std::optional<int64_t> connections;
};

}  // namespace tailrace::postgres
