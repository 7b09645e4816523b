#include "core/disk.h"
#include "core/option_reader.h"
#include "core/schema.h"
#include "files/connectors.h"
#include "files/format/format.h"
#include "files/format/text_file.h"
#include "files/read/read.h"

namespace tailrace::files {
namespace {

/// The first file's columns, and then as text those that its folders give.
Schema InferSchema(const FileOptions& options, const std::stop_token& stop) {
  Require(options.format == FileFormat::kParquet,
          "Only Parquet files hold their types, so JSON and CSV need a schema.");
  const auto files = ListFiles({.options = options, .context = JobContext().StoppedBy(stop)});
  if (files.empty()) {
    Fail(ErrorKind::kNotFound, "{} has no file to take a schema from.", Printable(options.path));
  }
  const std::string& path = files.front().path;
  Schema schema = NamingFile("read", path, [&] { return ParquetSchemaOf(path); });
  for (const PartitionLevel& level : LevelsOf(options, path)) {
    const bool is_wanted =
        options.partition_by.empty() || Contains(options.partition_by, level.column);
    if (is_wanted && !Contains(NamesOf(schema), level.column)) {
      schema.push_back({level.column, DataType::String()});
    }
  }
  return schema;
}

/// The options that decide which values a file holds. Those on errors and headers are left out, as
/// they are how a job gets past a file that it has refused.
std::string SpellParsing(const FileOptions& options) {
  if (options.format == FileFormat::kParquet)
    return options.parquet.int96_is_wall_clock ? "INT96 as wall-clock times" : "INT96 as instants";
  std::string encoding = "encoding " + options.encoding.value_or("UTF-8");
  if (options.format == FileFormat::kJson) return encoding;
  const CsvOptions& csv = options.csv;
  const auto spell = [](std::optional<char> symbol) {
    return symbol ? Printable({&*symbol, 1}) : "";
  };
  return fmt::format("{}, delimiter '{}', quote '{}', escape '{}', NULL '{}'", encoding,
                     spell(csv.delimiter), spell(csv.quote), spell(csv.escape), csv.null_literal);
}

class FileSource final : public Source {
 public:
  FileSource(FileOptions options, StreamProperties properties)
      : options_(std::move(options)), properties_(std::move(properties)) {}

  const StreamProperties& properties() const override { return properties_; }
  bool caps_batches() const override { return false; }

  Names Describe(const ReadRequest& request) const override {
    Names lines{fmt::format("{} {} files in {}", properties_.bounded ? "Scan" : "Follow",
                            NameOf(options_.format), Printable(options_.path)),
                "columns: " + Join(NamesOf(request.columns))};
    const bool has_groups = options_.format == FileFormat::kParquet;
    for (const Expression& filter : request.filters) {
      lines.push_back(fmt::format("filter offered to prune partitions{}: {}",
                                  has_groups ? " and row groups" : "", filter.ToString()));
    }
    for (const std::string& option : options_.skipped) lines.push_back("skipped: " + option);
    return lines;
  }

  std::string Identity() const override {
    return fmt::format("{} matching '{}', partitioned by ({}) with NULL as '{}', {}",
                       Describe({}).front(), options_.path_pattern.value_or(".*"),
                       Join(options_.partition_by), options_.null_partition,
                       SpellParsing(options_));
  }

  ReadPreview Preview(const ReadRequest& /*request*/,
                      const JobContext& /*context*/) const override {
    Fail(ErrorKind::kUnsupported, "No server reads files, so there is no query or estimate.");
  }

  std::unique_ptr<SplitEnumerator> CreateEnumerator(const ReadRequest& request,
                                                    const JobContext& context) const override {
    return MakeEnumerator({options_, properties_.schema, request, context});
  }

  std::unique_ptr<SplitEnumerator> RestoreEnumerator(const ReadRequest& request,
                                                     const JobContext& context,
                                                     const std::string& state) const override {
    return files::RestoreEnumerator({options_, properties_.schema, request, context}, state);
  }

  std::unique_ptr<SourceReader> CreateReader(const ReadRequest& request,
                                             const JobContext& context) const override {
    return MakeReader({options_, properties_.schema, request, context});
  }

 private:
  FileOptions options_;
  StreamProperties properties_;
};

}  // namespace

StreamProperties PropertiesOf(Schema schema, const Names& key, bool bounded) {
  return {.schema = KeyedBy(std::move(schema), key), .bounded = bounded, .key = key};
}

std::shared_ptr<const Source> MakeFileSource(const Options& options, TableDefinition table,
                                             const std::stop_token& stop) {
  const FileOptions parsed = FileOptions::Parse(options, FileOptions::Use::kRead);
  if (parsed.path_pattern) CheckPathPattern(*parsed.path_pattern);
  if (parsed.encoding) CheckEncoding(*parsed.encoding);
  StreamProperties properties =
      PropertiesOf(table.schema ? *std::move(table.schema) : InferSchema(parsed, stop),
                   table.primary_key, !parsed.monitor_interval);
  CheckColumns(parsed, properties.schema);
  return std::make_shared<FileSource>(parsed, std::move(properties));
}

}  // namespace tailrace::files
