#include "files/options.h"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>

#include <array>

#include "core/disk.h"
#include "core/units.h"

namespace tailrace::files {
namespace {

using Use = FileOptions::Use;

const Names& FormatNames() {
  static const Names kNames{"parquet", "json", "csv"};
  return kNames;
}

/// Declares the options in groups, each of which is for reading, for writing or for both.
class Declarer {
 public:
  Declarer(const Options& given, Use use) : read_(given), use_(use) {
    ReadLayout();
    ReadSource();
    ReadSink();
    ReadPartitionCommit();
    ReadParquet();
    ReadJson();
    ReadCsv();
    read_.RejectUnknown();
    options_.skipped = read_.skipped();
  }

  const FileOptions& options() const { return options_; }
  const std::vector<OptionInfo>& declared() const { return read_.declared(); }

 private:
  void ForBoth() { read_.SkipFromHere(""); }

  /// With a reason, they have no effect even there.
  void For(Use use, std::string_view skipped_because = "") {
    const char* const other = use == Use::kRead ? "only for reading" : "only for writing";
    read_.SkipFromHere(use == use_ ? skipped_because : other);
  }

  void RefuseIf(bool is_asked, Use use, std::string_view remedy) const {
    if (!is_asked || use != use_) return;
    Fail(ErrorKind::kUnsupported, "That value of '{}' is not supported. {}", declared().back().key,
         remedy);
  }

  std::optional<char> ReadCharacter(const OptionName& name, std::string_view fallback = "") {
    const std::string given = read_.Text(name, fallback);
    if (given.empty() && !read_.IsGiven(name)) return std::nullopt;
    std::string text = given;
    if (given.size() > 1 && !absl::CUnescape(given, &text)) text.clear();
    Require(text.size() == 1 && absl::ascii_isascii(text[0]) && text != "\n" && text != "\r",
            "'{}' cannot be '{}'. It takes one ASCII character, such as ';' or '\\t'.", name.key,
            given);
    return text[0];
  }

  void ReadLayout() {
    options_.path = read_.Text({"path", "path", "A local file or folder, or a `file:` URI."}, "");
    options_.format = read_.Choice({"format", "", "Required."}, FormatNames(), options_.format);
    if (const auto columns = read_.Text({"partition-by", "partition_by",
                                         "The columns that folders named `column=value` hold."})) {
      options_.partition_by = SplitList(*columns, ',');
    }
    options_.null_partition = read_.Text(
        {"partition.default-name", "partition_default_name", "Stands for NULL in a folder's name."},
        "__DEFAULT_PARTITION__");
  }

  void ReadSource() {
    For(Use::kRead);
    const OptionName monitor{"source.monitor-interval", "monitor_interval",
                             "Makes the read endless: it looks for new files this often."};
    if (read_.IsGiven(monitor)) {
      options_.monitor_interval = ReadDuration(read_, monitor, "10s");
    } else {
      read_.Text(monitor);
    }
    options_.path_pattern = read_.Text({"source.path.regex-pattern", "path_regex_pattern",
                                        "Reads only the files whose whole absolute path matches."});
    options_.split_bytes = ReadSize(
        read_, {"source.split-size", "", "Threads share a Parquet or JSON file in such parts."},
        "16mb");
    if (options_.format == FileFormat::kParquet) For(Use::kRead, "Parquet is always UTF-8");
    options_.encoding = read_.Text(
        {"source.encoding", "", "Of JSON or CSV that is not UTF-8: `UTF-16`, `CP1252`, `GBK`..."});
    For(Use::kRead, "there is no cost model");
    read_.Text({"source.report-statistics", "", "No effect."}, "ALL");
  }

  void ReadSink() {
    For(Use::kWrite);
    options_.overwrites = read_.Choice({"sink.mode", "mode",
                                        "`overwrite` replaces the folder or partitions written."},
                                       {"append", "overwrite"}, "append") == "overwrite";
    options_.file_bytes = ReadSize(read_,
                                   {"sink.rolling-policy.file-size", "rolling_policy_file_size",
                                    "A file ends once it has grown past this."},
                                   "128mb");
    options_.commit_interval = std::min({
        ReadDuration(read_,
                     {"sink.rolling-policy.check-interval", "rolling_policy_check_interval",
                      "An endless write ends and publishes its files this often."},
                     "1min"),
        ReadDuration(read_,
                     {"sink.rolling-policy.rollover-interval", "rolling_policy_rollover_interval",
                      "Or this often, if that is shorter."},
                     "30min"),
        ReadDuration(read_,
                     {"sink.rolling-policy.inactivity-interval",
                      "rolling_policy_inactivity_interval", "Likewise."},
                     "30min"),
    });
    For(Use::kWrite, "one writer writes all partitions");
    read_.Integer({"sink.parallelism", "sink_parallelism", "No effect."}, 1);
    read_.Flag({"sink.shuffle-by-partition.enable", "shuffle_by_partition_enable", "No effect."},
               false);
    For(Use::kWrite, "files are not compacted");
    read_.Flag({"auto-compaction", "auto_compaction", "No effect."}, false);
    ReadSize(read_, {"compaction.file-size", "compaction_file_size", "No effect."}, "128mb");
    read_.Integer({"compaction.parallelism", "compaction_parallelism", "No effect."}, 1);
  }

  void ReadPartitionCommit() {
    For(Use::kWrite);
    const auto policy =
        read_.Text({"sink.partition-commit.policy.kind", "partition_commit_policy_kind",
                    "`success-file` marks each folder that files were published in."});
    RefuseIf(policy && Trim(*policy) != "success-file", Use::kWrite, "It takes: success-file.");
    if (!policy) For(Use::kWrite, "no partition commit policy is set");
    const std::string marker = read_.Text({"sink.partition-commit.success-file.name",
                                           "partition_commit_success_file_name", "That mark."},
                                          "_SUCCESS");
    Require(IsHidden(marker) && !Contains(marker, '/') && marker != "." && marker != "..",
            "The success file's name must start with '_' or '.', or it would be read as data.");
    if (policy) options_.success_file = marker;

    constexpr std::string_view kAtOnce = "A partition is marked as soon as files appear in it.";
    const std::string trigger =
        read_.Choice({"sink.partition-commit.trigger", "partition_commit_trigger",
                      "With a policy, `partition-time` is refused."},
                     {"process-time", "partition-time"}, "process-time");
    RefuseIf(policy && trigger != "process-time", Use::kWrite, kAtOnce);
    const auto delay = ReadDuration(
        read_,
        {"sink.partition-commit.delay", "partition_commit_delay", "With a policy, it must be 0."},
        "0s");
    RefuseIf(policy && delay != Duration(), Use::kWrite, kAtOnce);

    For(Use::kWrite, "only for custom policies and partition-time");
    constexpr std::array<std::array<std::string_view, 3>, 7> kUnused{{
        {"sink.partition-commit.policy.class", "partition_commit_policy_class", ""},
        {"sink.partition-commit.policy.class.parameters",
         "partition_commit_policy_class_parameters", ""},
        {"sink.partition-commit.watermark-time-zone", "partition_commit_watermark_time_zone",
         "UTC"},
        {"partition.time-extractor.kind", "partition_time_extractor_kind", "default"},
        {"partition.time-extractor.class", "partition_time_extractor_class", ""},
        {"partition.time-extractor.timestamp-formatter",
         "partition_time_extractor_timestamp_formatter", ""},
        {"partition.time-extractor.timestamp-pattern", "partition_time_extractor_timestamp_pattern",
         ""},
    }};
    for (const auto& [key, keyword, fallback] : kUnused) {
      read_.Text({key, keyword, "No effect."}, fallback);
    }
  }

  void ReadParquet() {
    ParquetOptions& parquet = options_.parquet;
    ForBoth();
    parquet.int96_is_wall_clock =
        read_.Flag({"parquet.utc-timezone", "utc_timezone",
                    "INT96 holds a `timestamp` as it is, and not as an instant in the job's zone."},
                   false);
    For(Use::kRead);
    parquet.needs_all_columns = read_.Flag(
        {"parquet.fail-on-missing-column", "", "If false, a column that a file lacks is NULL."},
        true);
    For(Use::kRead, "batches are sized by their bytes");
    read_.Integer({"parquet.batch-size", "", "No effect."}, 1, 2048);

    For(Use::kWrite);
    parquet.codec = read_.Choice(
        {"parquet.compression", "compression", "The codec of each page."},
        {"UNCOMPRESSED", "SNAPPY", "GZIP", "BROTLI", "ZSTD", "LZ4", "LZ4_RAW"}, parquet.codec);
    parquet.group_bytes = read_.Integer(
        {"parquet.block.size", "block_size", "The most bytes in a row group, before encoding."}, 1,
        128 << 20);
    parquet.page_bytes =
        read_.Integer({"parquet.page.size", "page_size", "The bytes in a page."}, 1, 1 << 20);
    parquet.dictionary_bytes = read_.Integer(
        {"parquet.dictionary.page.size", "dictionary_page_size", "The most bytes in a dictionary."},
        1, 1 << 20);
    parquet.uses_dictionaries = read_.Flag(
        {"parquet.enable.dictionary", "enable_dictionary", "Stores repeated values once."}, true);
    parquet.uses_v2_pages =
        read_.Choice({"parquet.writer.version", "writer_version", "Of the data pages."},
                     {"v1", "v2"}, "v1") == "v2";
    parquet.writes_int96 = !read_.Flag({"parquet.write.int64.timestamp", "write_int64_timestamp",
                                        "If false, timestamps are the deprecated INT96."},
                                       true);
    if (parquet.writes_int96) For(Use::kWrite, "INT96 has nanoseconds");
    const Names units{"column", "millis", "micros", "nanos"};
    const std::string unit = read_.Choice({"parquet.timestamp.time.unit", "timestamp_time_unit",
                                           "A timestamp that is finer is an error."},
                                          units, "column");
    if (unit != "column" && !parquet.writes_int96) {
      parquet.timestamp_digits =
          3 * static_cast<int>(std::ranges::find(units, unit) - units.begin());
    }
    For(Use::kWrite, "only for HDFS");
    read_.Integer({"parquet.writer.max-padding", "max_padding_size", "No effect."}, 0, 8 << 20);
    For(Use::kWrite, "rows always match the schema");
    read_.Flag({"parquet.validation", "validation", "No effect."}, false);
  }

  void ReadJson() {
    JsonOptions& json = options_.json;
    For(Use::kRead);
    json.needs_all_fields = read_.Flag({"json.fail-on-missing-field", "fail_on_missing_field",
                                        "If false, a field that an object lacks is NULL."},
                                       false);
    json.ignores_errors = read_.Flag({"json.ignore-parse-errors", "ignore_parse_errors",
                                      "Skips bad lines and reads bad values as NULL, and warns."},
                                     false);
    Require(!json.needs_all_fields || !json.ignores_errors,
            "fail_on_missing_field and ignore_parse_errors cannot both be set.");
    For(Use::kRead, "there is one parser");
    read_.Flag({"json.decode.json-parser.enabled", "", "No effect."}, true);

    read_.SkipFromHere(use_ == Use::kRead ? "both spellings are read" : "");
    json.writes_iso_timestamps =
        read_.Choice({"json.timestamp-format.standard", "timestamp_format",
                      "Writes a space or a T before the time. Both are read."},
                     {"SQL", "ISO-8601"}, "SQL") != "SQL";
    For(Use::kWrite);
    json.writes_nulls = read_.Flag({"json.write-null-properties", "write_null_properties",
                                    "If false, NULL fields are left out."},
                                   true);
    json.writes_nulls &=
        !read_.Flag({"json.encode.ignore-null-fields", "", "The opposite."}, false);
    For(Use::kWrite, "decimals are always plain");
    read_.Flag({"json.encode.decimal-as-plain-number", "encode_decimal_as_plain_number",
                "No effect: they always are."},
               true);
    For(Use::kWrite, "no map has a NULL key");
    read_.Choice({"json.map-null-key.mode", "map_null_key_mode", "No effect."},
                 {"FAIL", "DROP", "LITERAL"}, "FAIL");
    read_.Text({"json.map-null-key.literal", "map_null_key_literal", "No effect."}, "null");
  }

  void ReadCsv() {
    CsvOptions& csv = options_.csv;
    ForBoth();
    csv.delimiter = ReadCharacter({"csv.field-delimiter", "", "A tab is `\\t`."}, ",").value();
    RefuseIf(absl::ascii_isalnum(csv.delimiter) || Contains(std::string_view("+-."), csv.delimiter),
             Use::kWrite, "It could be part of a number.");
    csv.quote = ReadCharacter({"csv.quote-character", "", "Another can only be read."}, "\"");
    RefuseIf(csv.quote != '"', Use::kWrite, "Text is written in double quotes.");
    Require(csv.quote != csv.delimiter, "The delimiter cannot also be the quote character.");
    if (read_.Flag({"csv.disable-quote-character", "", "Quotes are then ordinary characters."},
                   false)) {
      csv.quote.reset();
    }
    csv.escape = ReadCharacter({"csv.escape-character", "", "It can only be read."});
    RefuseIf(csv.escape.has_value(), Use::kWrite, "A quote in text is written as two.");
    csv.null_literal =
        read_.Text({"csv.null-literal", "", "Stands for NULL, unless it is in quotes."}, "");
    Require(
        csv.null_literal.find_first_of(std::string("\"\r\n") + csv.delimiter) == std::string::npos,
        "'csv.null-literal' cannot hold a quote, a line break or the delimiter.");
    csv.has_header = read_.Flag(
        {"csv.header", "", "The first row names the columns. Unset, it is read so if it does."});

    For(Use::kRead);
    csv.skipped_lines =
        read_.Integer({"csv.skip-lines", "", "Lines at a file's start, such as a title."}, 0, 0);
    csv.ignores_errors = read_.Flag(
        {"csv.ignore-parse-errors", "", "Skips bad rows and reads bad values as NULL, and warns."},
        false);
    RefuseIf(read_.Flag({"csv.allow-comments", "", "`true` is refused."}, false), Use::kRead,
             "For comments at the top of a file, set 'csv.skip-lines'.");

    For(Use::kWrite);
    csv.escapes_formulas = read_.Flag(
        {"csv.escape-formulas", "", "Puts `'` before text that a spreadsheet would run."}, false);
    csv.allows_exponents = read_.Flag({"csv.write-bigdecimal-in-scientific-notation", "",
                                       "A decimal below 0.000001 is then written as `1E-7`."},
                                      true);
    read_.SkipFromHere("CSV holds no nested types");
    read_.Text({"csv.array-element-delimiter", "", "No effect."}, ";");
  }

  OptionReader read_;
  Use use_;
  FileOptions options_;
};

}  // namespace

const std::string& NameOf(FileFormat format) { return FormatNames()[static_cast<size_t>(format)]; }

FileOptions FileOptions::Parse(const Options& options, Use use) {
  FileOptions parsed = Declarer(options, use).options();
  Require(!parsed.path.empty(), "Files need a 'path'.");
  Require(options.contains("format"), "Files need a 'format': {}.", Join(FormatNames()));
  for (const auto& [key, value] : options) {
    const std::string prefix = key.substr(0, key.find('.'));
    Require(prefix == NameOf(parsed.format) || !Contains(FormatNames(), prefix),
            "'{}' is not an option of the format {}.", key, NameOf(parsed.format));
  }
  Require(parsed.monitor_interval != Duration(), "monitor_interval must be more than 0.");
  Require(!parsed.null_partition.empty(), "'partition.default-name' cannot be empty.");
  parsed.path = AbsoluteLocalPath(parsed.path);
  return parsed;
}

std::vector<OptionInfo> FileOptions::Declarations() {
  std::vector<OptionInfo> declared = Declarer({}, Use::kRead).declared();
  std::ranges::find(declared, "format", &OptionInfo::key)->fallback.clear();
  return declared;
}

}  // namespace tailrace::files
