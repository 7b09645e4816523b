#pragma once

#include <cstdint>
#include <memory>
#include <set>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tailrace/configuration.h"
#include "tailrace/export.h"
#include "tailrace/hologres_configs.h"
#include "tailrace/table_schema.h"
#include "tailrace/write_job.h"

// The vendor's DataStream classes, for Hologres and PostgreSQL alike. Each is an immutable value
// that checks its arguments, and only `HologresTableSchema::Get` connects. Two arguments that set
// one option must agree.
namespace tailrace {

struct PlanNode;

/// A table, how to reach it, and any other of its options.
class HologresConnectionParam {
 public:
  explicit HologresConnectionParam(const Configuration& config) : options_(config.options()) {}

  const Options& options() const { return options_; }

 private:
  Options options_;
};

/// A table's columns and primary key, as the server has them.
class TAILRACE_EXPORT HologresTableSchema : public TableSchema {
 public:
  static HologresTableSchema Get(const HologresConnectionParam& param,
                                 const std::stop_token& stop = {});

  const std::string& table_name() const { return table_name_; }

 private:
  HologresTableSchema(TableSchema schema, std::string table_name)
      : TableSchema(std::move(schema)), table_name_(std::move(table_name)) {}

  std::string table_name_;
};

/// A table's rows and then their changes; or with `BINLOG` false, the rows alone.
class TAILRACE_EXPORT HologresBinlogSource {
 public:
  static constexpr int64_t kNoLimit = -1;

  /// `predicate` is SQL over the columns, and holds for rows and changes alike. The stream ends
  /// after `max_records` that pass it. Then `null_values` become NULL in nullable text columns.
  /// `metadata_columns`, such as "hg_binlog_lsn", follow the schema's.
  HologresBinlogSource(const HologresConnectionParam& param, const TableSchema& schema,
                       const Configuration& config, StartupMode startup_mode,
                       const std::string& table_name = "", std::string_view predicate = "",
                       int64_t max_records = kNoLimit,
                       const std::set<std::string>& null_values = {},
                       const std::vector<std::string>& metadata_columns = {});

 private:
  friend class StreamExecutionEnvironment;

  std::shared_ptr<const PlanNode> plan_;
};

/// What a lookup function keeps of its table.
class CacheStrategy {
 public:
  const Options& options() const { return options_; }

 private:
  friend class CacheConfig;
  CacheStrategy() = default;

  Options options_;
};

class TAILRACE_EXPORT CacheConfig {
 public:
  /// From the `CACHE*` options. `fallback` is "NONE", "LRU" or "ALL", for when `CACHE` is not set.
  static CacheConfig CreateCacheConfig(const Configuration& config, std::string_view fallback);

  const CacheStrategy& cache_strategy() const { return strategy_; }

 private:
  CacheConfig() = default;

  CacheStrategy strategy_;
};

/// Finds a table's rows by some of its columns.
class TAILRACE_EXPORT HologresJDBCReader {
 public:
  static HologresJDBCReader CreateTableReader(const HologresConnectionParam& param,
                                              const TableSchema& schema,
                                              std::vector<std::string> lookup_keys,
                                              const HologresTableSchema& table);

 private:
  friend class HologresLookupFunction;

  HologresJDBCReader(Options options, TableSchema schema, std::vector<std::string> lookup_keys)
      : options_(std::move(options)), schema_(std::move(schema)), keys_(std::move(lookup_keys)) {}

  Options options_;
  TableSchema schema_;
  std::vector<std::string> keys_;
};

/// For `DataStream::Lookup`. It runs one query at a time, for a batch of keys.
class TAILRACE_EXPORT HologresLookupFunction {
 public:
  /// `schema` is those of the reader's columns that the join gives, and `name` qualifies one that
  /// the stream has too. `has_primary_key` demands that the keys hold the table's primary key.
  HologresLookupFunction(std::string name, const TableSchema& schema,
                         std::vector<std::string> lookup_keys, const CacheStrategy& cache,
                         const HologresJDBCReader& reader, bool has_primary_key)
      : HologresLookupFunction(std::move(name), schema, std::move(lookup_keys), cache, reader,
                               has_primary_key, /*is_async=*/false) {}

 protected:
  HologresLookupFunction(std::string name, const TableSchema& schema,
                         std::vector<std::string> lookup_keys, const CacheStrategy& cache,
                         const HologresJDBCReader& reader, bool has_primary_key, bool is_async);

 private:
  friend class DataStream;

  std::string name_;
  std::vector<std::string> keys_;
  std::shared_ptr<const PlanNode> dimension_;
};

/// The same, with a query on each connection of the pool at once. Rows keep their order.
class HologresAsyncLookupFunction : public HologresLookupFunction {
 public:
  HologresAsyncLookupFunction(std::string name, const TableSchema& schema,
                              std::vector<std::string> lookup_keys, const CacheStrategy& cache,
                              const HologresJDBCReader& reader, bool has_primary_key)
      : HologresLookupFunction(std::move(name), schema, std::move(lookup_keys), cache, reader,
                               has_primary_key, /*is_async=*/true) {}
};

/// Applies changes to a table, by the schema's primary key or else by the table's.
class TAILRACE_EXPORT HologresJDBCWriter {
 public:
  /// `target_columns` are the positions in `schema` of the columns to write; none means all.
  static HologresJDBCWriter CreateRowDataWriter(const HologresConnectionParam& param,
                                                const TableSchema& schema,
                                                const HologresTableSchema& table,
                                                const std::vector<int>& target_columns = {});

 private:
  friend class HologresSinkFunction;

  HologresJDBCWriter(Options options, TableSchema written)
      : options_(std::move(options)), written_(std::move(written)) {}

  Options options_;
  TableSchema written_;
};

/// For `DataStream::AddSink`, which takes the writer's columns from the stream by their names.
class TAILRACE_EXPORT HologresSinkFunction {
 public:
  HologresSinkFunction(const HologresConnectionParam& param, const HologresJDBCWriter& writer);

 private:
  friend class DataStream;

  Schema columns_;
  Destination destination_;
};

}  // namespace tailrace
