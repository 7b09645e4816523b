#include "tailrace/hosting.h"

#include "api/connectors.h"
#include "api/datastream/functions.h"
#include "connector/declaration.h"
#include "core/option_reader.h"
#include "core/schema.h"
#include "expression/node.h"
#include "expression/resolve.h"
#include "expression/sql_types.h"
#include "hologres/sink.h"
#include "hologres/source.h"
#include "hosted/hosted.h"
#include "maxcompute/sink.h"
#include "maxcompute/source.h"
#include "plan/push_down.h"
#include "runtime/job.h"
#include "tailrace/sql.h"

namespace tailrace::hosting {
namespace {

std::shared_ptr<const Source> SourceOf(const Table& table, const std::stop_token& stop = {}) {
  const auto make = IsMaxCompute(table.connector) ? maxcompute::MakeSource : hologres::MakeSource;
  return make(table.options, table.definition, stop);
}

WriteRequest RequestOf(const Output& output) {
  return {output.table.definition.schema.value(), output.change_mode, output.bounded};
}

std::shared_ptr<const Sink> SinkOf(const Output& output) {
  const Table& table = output.table;
  Options options = table.options;
  options.erase(kReinsertsOption);
  auto sink = IsMaxCompute(table.connector)
                  ? maxcompute::MakeSink(options)
                  : hologres::MakeSink(options, table.definition.primary_key);
  sink->Validate(RequestOf(output));
  return sink;
}

JobContext ContextOf(const Host& host) {
  JobConfig config = JobConfig::Parse(host.settings);
  if (host.takes_checkpoints) config.checkpoints = {.allows_duplicates = host.allows_duplicates};
  JobContext context = OpenJobContext(std::move(config), host.stop);
  context.may_rewind = host.takes_checkpoints;
  return context;
}

Plan PlanOf(const Query& query, const JobConfig& config) {
  Plan plan = PlanRead(SourceOf(query.table));
  const Names declared = NamesOf(plan->output.schema);
  for (const std::string& filter : query.filters) plan = Extend(plan, FilterStep{ParseSql(filter)});
  if (query.max_changes) plan = Extend(plan, FirstChangesStep{*query.max_changes});
  if (!query.null_values.empty())
    plan = datastream::PlanNullValues(plan, declared, query.null_values);
  // The host's plan is not known here, and may well look rows up.
  const Demand demand{.columns = query.columns,
                      .limit = config.tolerances.dead_letter_path ? std::nullopt : query.limit,
                      .feeds_queries = true};
  return KeepColumns(PushDown({&plan, 1}, {&demand, 1}, config.time_zone).front(), query.columns);
}

/// Tasks that shared a pool would soon hold more connections than it keeps.
template <typename Work>
Work WithOwnPool(const Host& host, Work work) {
  if (!IsMaxCompute(work.table.connector) && !host.task.empty())
    work.table.options.try_emplace("connection.pool.name", host.task);
  return work;
}

/// A plan has no more readers than its pool has room for. A host's readers have pools of their own,
/// so the coordinator's only counts them, and soon gives back the connections that it tried.
Query WithRoomFor(int readers, const std::string& name, Query query) {
  if (IsMaxCompute(query.table.connector)) return query;
  query.table.options.insert({{"connection.pool.name", name},
                              {"connection.pool.size", std::to_string(readers + 1)},
                              {"connection.max-idle-ms", "1000"}});
  return query;
}

DimensionView ViewOf(const Query& query, const Names& key, const TimeZone& zone) {
  const auto source = SourceOf(query.table);
  const Schema& declared = source->properties().schema;
  DimensionView view{source->AsLookupTable(), {.key = key}};
  Names used = key;
  for (const std::string& name : query.columns) {
    view.schema.push_back(FieldOf(declared, name));
    view.columns.push_back(Resolve(Col(name), declared, zone));
    used.push_back(name);
  }
  for (const std::string& filter : query.filters)
    CollectColumns(view.request.filters.emplace_back(Resolve(ParseSql(filter), declared, zone)),
                   used);
  std::ranges::copy_if(declared, std::back_inserter(view.request.columns),
                       [&](const Field& field) { return Contains(used, field.name); });
  return view;
}

}  // namespace

Schema ParseRowType(std::string_view sql) {
  sql::Cursor cursor(sql);
  const DataType type = sql::TakeType(cursor).type;
  Require(type.id() == DataType::Id::kStruct, "{} is no ROW type.", sql);
  return type.children();
}

SourceTraits InspectSource(const Table& table, const std::stop_token& stop) {
  const StreamProperties stream = SourceOf(table, stop)->properties();
  return {stream.schema, stream.key, stream.change_mode, stream.bounded, stream.starts_mid_history};
}

void CheckQuery(const Query& query, const Host& host) {
  PlanOf(query, JobConfig::Parse(host.settings));
}

bool NeedsBeforeImages(const Output& output) {
  return SinkOf(output)->declared_needs().whole_retractions;
}

std::unique_ptr<Coordinator> OpenCoordinator(const Query& query, const Host& host, int readers,
                                             const std::string& name,
                                             const std::optional<std::string>& saved) {
  JobContext context = ContextOf(host);
  Plan plan = PlanOf(WithRoomFor(readers, name, query), context.config);
  Require(
      host.takes_checkpoints || plan->output.bounded || !query.table.options.contains("slot.name"),
      "Only a checkpoint moves the slot in 'slot.name', so it would keep the server's WAL for "
      "good. Set execution.checkpointing.interval.");
  return MakeCoordinator(std::move(plan), std::move(context), readers, name, saved);
}

std::unique_ptr<Reader> OpenReader(const Query& query, const Host& host) {
  JobContext context = ContextOf(host);
  Plan plan = PlanOf(WithOwnPool(host, query), context.config);
  return MakeReader(std::move(plan), std::move(context));
}

std::unique_ptr<Lookup> OpenLookup(const Query& query, const Names& key, const Host& host) {
  JobContext context = ContextOf(host);
  context.may_rewind = false;
  DimensionView view = ViewOf(WithOwnPool(host, query), key, context.config.time_zone);
  return MakeLookup(std::move(view), std::move(context));
}

std::unique_ptr<Writer> OpenWriter(const Output& output, const Host& host) {
  OptionReader read(output.table.options);
  Require(!host.takes_checkpoints || !read.Flag({"overwrite", "", ""}, false),
          "An overwrite commits once, and not at each checkpoint. Set execution.runtime-mode to "
          "batch.");
  WriteRequest request = RequestOf(output);
  request.replays = host.takes_checkpoints;
  const bool reinserts = read.Flag({kReinsertsOption, "", ""}, false);
  return MakeWriter(SinkOf(WithOwnPool(host, output)), std::move(request),
                    {reinserts, output.writers}, ContextOf(host));
}

}  // namespace tailrace::hosting
