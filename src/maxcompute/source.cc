#include "maxcompute/source.h"

#include "core/fail.h"
#include "core/option_reader.h"
#include "core/schema.h"
#include "maxcompute/declaration.h"
#include "maxcompute/read/read.h"
#include "maxcompute/read/selection.h"

namespace tailrace::maxcompute {
namespace {

void InferFromCatalog(const ReadOptions& options, TableDefinition& definition,
                      const std::stop_token& stop) {
  Client client(options.login, options.retries, stop);
  const Table table = DescribeTable(client);
  Schema& schema = definition.schema.emplace();
  for (const Column& column : AllColumns(table)) {
    schema.push_back(
        {column.name, column.nullable ? InferType(column) : InferType(column).NotNull()});
  }
  if (!definition.primary_key.empty()) return;
  definition.primary_key = FindPrimaryKey(client);
  if (definition.primary_key.empty()) return;
  for (const Column& level : table.partition_columns) definition.primary_key.push_back(level.name);
}

StreamProperties PropertiesOf(const ReadOptions& options, Schema schema, const Names& key) {
  return {
      .schema = KeyedBy(std::move(schema), key), .bounded = !options.is_incremental(), .key = key};
}

class TableSource final : public Source, public Declared {
 public:
  TableSource(ReadOptions options, StreamProperties properties, Options given = {})
      : given_(std::move(given)),
        options_(std::move(options)),
        properties_(std::move(properties)) {}

  const ReadOptions& options() const { return options_; }
  const StreamProperties& properties() const override { return properties_; }
  bool caps_batches() const override { return false; }
  std::shared_ptr<const LookupTable> AsLookupTable() const override;

  Names Describe(const ReadRequest& request) const override {
    Names lines{fmt::format("{} MaxCompute table {}", options_.is_incremental() ? "Follow" : "Scan",
                            options_.login.label()),
                "columns: " + Join(NamesOf(request.columns))};
    if (options_.is_incremental()) {
      lines.push_back("partitions: from " + options_.start.text);
    } else if (!options_.partition.empty()) {
      lines.push_back("partitions: " + options_.partition.text);
    }
    for (const Expression& filter : request.filters) {
      lines.push_back((options_.uses_storage_api ? "filter offered to the server: "
                                                 : "filter offered to prune partitions: ") +
                      filter.ToString());
    }
    for (const std::string& option : options_.skipped) lines.push_back("skipped: " + option);
    return lines;
  }

  std::string Identity() const override {
    return fmt::format("{}, partitions '{}'", Describe({}).front(),
                       options_.is_incremental() ? "" : options_.partition.text);
  }

  Declaration Declare() const override {
    return DeclareTable(given_, ReadOptions::Declarations(), properties_.key);
  }

  ReadPreview Preview(const ReadRequest& request, const JobContext& context) const override {
    return maxcompute::Preview({options_, request, context});
  }

  std::unique_ptr<SplitEnumerator> CreateEnumerator(const ReadRequest& request,
                                                    const JobContext& context) const override {
    return MakeEnumerator({options_, request, context});
  }

  std::unique_ptr<SplitEnumerator> RestoreEnumerator(const ReadRequest& request,
                                                     const JobContext& context,
                                                     const std::string& state) const override {
    return maxcompute::RestoreEnumerator({options_, request, context}, state);
  }

  std::unique_ptr<SourceReader> CreateReader(const ReadRequest& request,
                                             const JobContext& context) const override {
    return MakeReader({options_, request, context});
  }

 private:
  Options given_;
  ReadOptions options_;
  StreamProperties properties_;
};

/// MaxCompute answers no keys, so the cache holds all rows.
class Dimension final : public LookupTable {
 public:
  explicit Dimension(std::shared_ptr<const TableSource> scan) : scan_(std::move(scan)) {}

  const LookupOptions& options() const override { return scan_->options().lookup; }
  std::shared_ptr<const Source> Scan() const override { return scan_; }

  Names Describe(const LookupRequest& request) const override {
    Names lines = scan_->Describe({request.columns, request.filters});
    lines.front() = "Look up MaxCompute table " + scan_->options().login.label();
    return lines;
  }

  std::unique_ptr<LookupReader> Open(const LookupRequest& /*request*/,
                                     const JobContext& /*context*/) const override {
    Fail(ErrorKind::kUnsupported, "A MaxCompute table can be looked up only with cache='ALL'.");
  }

 private:
  std::shared_ptr<const TableSource> scan_;
};

std::shared_ptr<const LookupTable> TableSource::AsLookupTable() const {
  Require(!options_.is_incremental(),
          "A dimension cannot have a start_partition. To keep up with new partitions, pass "
          "partition='max_pt()' and cache_ttl_ms.");
  ReadOptions options = options_;
  options.is_dimension = true;
  KeepSkippedByLookups(options.skipped);
  return std::make_shared<Dimension>(
      std::make_shared<TableSource>(std::move(options), properties_));
}

}  // namespace

std::shared_ptr<const Source> MakeSource(const Options& options, TableDefinition definition,
                                         const std::stop_token& stop) {
  const ReadOptions parsed = ReadOptions::Parse(options);
  if (!definition.schema) InferFromCatalog(parsed, definition, stop);
  return std::make_shared<TableSource>(
      parsed, PropertiesOf(parsed, std::move(definition.schema).value(), definition.primary_key),
      options);
}

}  // namespace tailrace::maxcompute
