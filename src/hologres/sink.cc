#include "hologres/sink.h"

#include "connector/duplicates.h"
#include "core/schema.h"
#include "hologres/catalog.h"
#include "hologres/declaration.h"
#include "hologres/write_dialect.h"
#include "postgres/write/table_writer.h"

namespace tailrace::hologres {
namespace {

using postgres::TableWriter;

class TableSink final : public Sink, public Declared {
 public:
  TableSink(const Options& given, Names key)
      : given_(given), options_(WriterOptions::Parse(given)), key_(std::move(key)) {}

  void Validate(const WriteRequest& request) const override {
    const postgres::WriteOptions& common = options_.common;
    for (const std::string& name : key_) IndexOf(request.schema, name);
    if (common.check) IndexOf(request.schema, common.check->column);
    Require(common.mode != postgres::WriteMode::kBulkLoad ||
                request.change_mode == ChangeMode::kInsertOnly ||
                common.deletes == postgres::DeleteStrategy::kIgnore,
            "write_mode='COPY_BULK_LOAD' only appends, and this stream updates and deletes rows. "
            "Use 'INSERT'.");
  }

  Names Describe() const override {
    Names lines{options_.common.table, "key: " + (key_.empty() ? "the table's own" : Join(key_))};
    for (const std::string& option : options_.skipped) lines.push_back("skipped: " + option);
    return lines;
  }

  std::string Identity() const override {
    return fmt::format("{} by ({})", options_.common.table, postgres::QuoteIdentifiers(key_));
  }

  Declaration Declare() const override {
    return DeclareTable(given_, WriterOptions::Declarations(), key_);
  }

  SinkNeeds declared_needs() const override { return options_.common.NeedsWith(key_); }

  std::unique_ptr<SinkWriter> CreateWriter(const WriteRequest& request,
                                           const JobContext& context) const override {
    postgres::WriteOptions common = options_.common;
    common.client.retry.metrics = context.metrics;
    Read read;
    read.options.client = common.client;
    read.options.table = common.table;
    read.options.scan.timeout = kForever;
    read.context = context;
    read.hologres = options_.hologres;
    read.Identify();
    common.client = read.options.client;
    postgres::Target target =
        read.options.ScanClient(context.stop).WithConnection([&](Connection& connection) {
          return postgres::Target(connection, DescribeEither(connection, read), common, key_,
                                  request, context.config,
                                  /*may_link_rows=*/!read.engine);
        });
    if (!read.engine)
      return std::make_unique<TableWriter>(std::move(target), postgres::MakeTransactionalDialect,
                                           context);
    if (!target.is_idempotent()) {
      RequireDuplicatesAllowed(
          request, context.config,
          fmt::format("Hologres cannot write rows of {} and their count in one transaction",
                      target.table.label()),
          target.key.empty() ? "Give the table a primary key" : "Leave insert_conflict_* out");
    }
    const auto make_dialect = [&](const postgres::Target& bound, const postgres::Client& client) {
      return MakeWriteDialect(bound, client, *read.engine, read.hologres);
    };
    return std::make_unique<TableWriter>(std::move(target), make_dialect, context);
  }

 private:
  Options given_;
  WriterOptions options_;
  Names key_;
};

}  // namespace

std::shared_ptr<const Sink> MakeSink(const Options& options, Names primary_key) {
  return std::make_shared<TableSink>(options, std::move(primary_key));
}

}  // namespace tailrace::hologres
