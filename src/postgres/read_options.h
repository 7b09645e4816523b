#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "connector/lookup.h"
#include "core/option_reader.h"
#include "postgres/client/client.h"
#include "tailrace/value.h"

namespace tailrace::postgres {

enum class ChangeLogMode : uint8_t { kAll, kUpsert, kAllAsAppendOnly };
enum class StartupMode : uint8_t { kInitial, kEarliestOffset, kTimestamp, kLatestOffset };

enum class PartitionMode : uint8_t { kDisable, kStatic, kDynamic };

struct ScanOptions {
  /// Set if the user has capped the rows of a batch.
  std::optional<int64_t> batch_rows;
  Duration timeout{};
  bool push_filters = false;
};

struct StreamOptions {
  ChangeLogMode mode = ChangeLogMode::kUpsert;
  StartupMode startup = StartupMode::kInitial;
  std::optional<Timestamp> start_time;
  /// Set if the user has capped the rows of a batch.
  std::optional<int64_t> batch_rows;
  Duration timeout{};
  bool push_filters = false;
  bool prefer_physical_columns = false;
  std::optional<std::string> publication;
  std::optional<std::string> slot;
};

struct KeyLookupOptions : LookupOptions {
  Duration timeout{};
  bool allows_column_table = false;
  bool inserts_misses = false;
  bool push_filters = false;
  /// False if that is only the default.
  bool asked_to_push_filters = false;
};

struct ReadOptions {
  /// Throws unless each of these options is valid, alone and with the others.
  static ReadOptions Read(OptionReader& read, bool has_primary_key);

  Client ScanClient(const std::stop_token& stop) const;
  Client LookupClient(const std::stop_token& stop) const;
  Client StreamClient(const std::stop_token& stop) const;

  ClientOptions client;
  /// As the user typed it.
  std::string table;
  ScanOptions scan;
  KeyLookupOptions lookup;
  /// Not set for a bulk scan.
  std::optional<StreamOptions> stream;
  PartitionMode partition_mode = PartitionMode::kDisable;
  Names partition_values;
};

}  // namespace tailrace::postgres
