#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/text.h"
#include "core/wait.h"
#include "tailrace/options.h"

namespace tailrace::files {

enum class FileFormat : uint8_t { kParquet, kJson, kCsv };

/// "parquet", "json" or "csv": the prefix of its keys, and the extension of its files.
const std::string& NameOf(FileFormat format);

struct ParquetOptions {
  enum class Codec : uint8_t { kNone, kSnappy, kGzip, kBrotli, kZstd, kLz4, kLz4Raw };

  bool int96_is_wall_clock = false;
  bool needs_all_columns = true;
  Codec codec = Codec::kSnappy;
  int64_t group_bytes = 0;
  int64_t page_bytes = 0;
  int64_t dictionary_bytes = 0;
  bool uses_dictionaries = true;
  bool uses_v2_pages = false;
  bool writes_int96 = false;
  /// Digits after a timestamp's seconds, if not its column's own.
  std::optional<int> timestamp_digits;
};

struct JsonOptions {
  bool needs_all_fields = false;
  bool ignores_errors = false;
  bool writes_iso_timestamps = false;
  bool writes_nulls = true;
};

struct CsvOptions {
  char delimiter = ',';
  std::optional<char> quote;
  std::optional<char> escape;
  std::string null_literal;
  std::optional<bool> has_header;
  int64_t skipped_lines = 0;
  bool ignores_errors = false;
  bool escapes_formulas = false;
  bool allows_exponents = true;
};

/// The options of the connector `filesystem`. One set serves for reading and writing, as in SQL.
struct FileOptions {
  enum class Use : uint8_t { kRead, kWrite };

  static FileOptions Parse(const Options& options, Use use);
  static std::vector<OptionInfo> Declarations();

  /// Absolute.
  std::string path;
  FileFormat format = FileFormat::kParquet;
  Names partition_by;
  /// Stands for NULL in a folder's name.
  std::string null_partition;

  std::optional<Duration> monitor_interval;
  std::optional<std::string> path_pattern;
  int64_t split_bytes = 0;
  /// Of JSON and CSV, unless it is UTF-8.
  std::optional<std::string> encoding;

  bool overwrites = false;
  int64_t file_bytes = 0;
  Duration commit_interval{};
  std::optional<std::string> success_file;

  ParquetOptions parquet;
  JsonOptions json;
  CsvOptions csv;
  Names skipped;
};

}  // namespace tailrace::files
