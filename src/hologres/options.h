#pragma once

#include <optional>
#include <vector>

#include "hologres/version.h"
#include "postgres/read_options.h"
#include "postgres/write/write_options.h"

namespace tailrace::hologres {

enum class ScanMode : uint8_t { kAuto, kSelect, kBulkRead, kBulkReadCompressed };

struct LogicalPartitions {
  /// Empty if all partitions are read.
  Names columns;
  /// For each partition, a value for each column.
  std::vector<Names> values;
};

/// The options that mean nothing to PostgreSQL. One that is not set follows the engine.
struct HologresOptions {
  std::optional<Version> version;
  std::optional<bool> fixed_connections;
  bool direct_connections = false;
  bool serverless = false;
  ScanMode scan_mode = ScanMode::kAuto;
  bool wants_holohub = false;
  bool project_binlog = true;
  bool compress_binlog = true;
  bool allow_duplicates = false;
  bool binlog_stayed_on = false;
  Duration lateness{};
  LogicalPartitions logical_partitions;
};

/// All options of a reader.
struct ConnectorOptions {
  /// Throws unless each is known and valid, alone and with the others.
  static ConnectorOptions Parse(const Options& options, bool has_primary_key);
  static std::vector<OptionInfo> Declarations();

  postgres::ReadOptions common;
  HologresOptions hologres;
  /// What was set but may have no effect, and why.
  Names skipped;
};

/// The same of a writer.
struct WriterOptions {
  static WriterOptions Parse(const Options& options);
  static std::vector<OptionInfo> Declarations();

  postgres::WriteOptions common;
  HologresOptions hologres;
  Names skipped;
};

}  // namespace tailrace::hologres
