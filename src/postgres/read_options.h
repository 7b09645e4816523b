#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "postgres/client/client.h"
#include "tailrace/options.h"
#include "tailrace/value.h"

namespace tailrace::postgres {

enum class ChangeLogMode : uint8_t { kAll, kUpsert, kAllAsAppendOnly };
enum class StartupMode : uint8_t { kInitial, kEarliestOffset, kTimestamp, kLatestOffset };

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

struct ReadOptions {
  /// Throws unless each option is known and valid, alone and with the others.
  static ReadOptions Parse(const Options& options, bool has_primary_key);
  static std::vector<OptionInfo> Declarations();

  Client ScanClient(const std::stop_token& stop) const;
  Client StreamClient(const std::stop_token& stop) const;

  ClientOptions client;
  /// As the user typed it.
  std::string table;
  ScanOptions scan;
  /// Not set for a bulk scan.
  std::optional<StreamOptions> stream;
  /// What was set but has no effect, and why.
  Names skipped;
  /// Set if an option asks for something that cannot be done on PostgreSQL; a job fails with it.
  std::optional<std::string> refusal;
};

}  // namespace tailrace::postgres
