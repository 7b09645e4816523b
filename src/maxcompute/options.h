#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "connector/lookup.h"
#include "maxcompute/client/client.h"
#include "maxcompute/codec/compression.h"
#include "maxcompute/partition_spec.h"

namespace tailrace::maxcompute {

struct ReadOptions {
  static ReadOptions Parse(const Options& options);
  static std::vector<OptionInfo> Declarations();

  bool is_incremental() const { return !start.empty(); }

  Login login;
  RetryPolicy retries;
  Compression compression = Compression::kSnappy;
  PartitionSpec partition;
  int64_t max_partitions = 0;
  bool balances_load = false;

  bool uses_storage_api = false;
  int64_t split_bytes = 0;
  std::string arrow_codec;

  PartitionSpec start;
  Duration poll_interval{};
  bool skips_modified = false;
  /// Then no part of it is ever skipped, since half a table would make misses of keys that it has.
  bool is_dimension = false;

  LookupOptions lookup;
  Names skipped;
};

struct WriteOptions {
  enum class Mode : uint8_t { kBlock, kStream, kUpsert };

  static WriteOptions Parse(const Options& options);
  static std::vector<OptionInfo> Declarations();

  Login login;
  Mode mode = Mode::kBlock;
  Compression compression = Compression::kSnappy;
  PartitionSpec partition;
  bool overwrites = false;
  int64_t max_partitions = 0;

  RetryPolicy retries;
  RetryPolicy upload_retries;
  RetryPolicy commit_retries;

  // These are set only where the user has capped what the engine would choose.
  std::optional<int64_t> pack_bytes;
  std::optional<Duration> flush_interval;
  std::optional<int64_t> concurrent_uploads;

  /// Of all packs that are being filled.
  int64_t buffer_bytes = 0;
  int64_t concurrent_commits = 0;
  Duration commit_timeout = kSessionPatience;
  /// Zero leaves it to the service.
  int64_t slots = 0;

  bool awaits_commit = true;
  bool updates_partially = false;
  std::optional<int64_t> buckets;

  Names skipped;
};

}  // namespace tailrace::maxcompute
