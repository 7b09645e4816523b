#include <iostream>

#include "api/datastream/custom_sink.h"
#include "api/datastream/environment.h"
#include "api/datastream/functions.h"
#include "core/option_reader.h"
#include "core/schema.h"
#include "plan/lookup_plan.h"

namespace tailrace {

DataStream DataStream::Map(const Names& kept, const Schema& computed,
                           std::function<Values(const RowData&)> function) const {
  Require(function != nullptr, "Map needs a function.");
  return MapBatches(kept, computed, [map = std::move(function)](const auto& rows, Collector& out) {
    for (const RowData row : rows) out.Collect(map(row));
  });
}

DataStream DataStream::MapBatches(const Names& kept, const Schema& computed,
                                  datastream::BatchFunction function) const {
  Require(function != nullptr, "MapBatches needs a function.");
  return {origin_, datastream::PlanMap(plan_, kept, computed, std::move(function))};
}

DataStream DataStream::Select(std::vector<Expression> columns) const {
  return {origin_, DataFrame(plan_).Select(std::move(columns)).plan()};
}

DataStream DataStream::Filter(std::function<bool(const RowData&)> predicate) const {
  Require(predicate != nullptr, "Filter needs a function.");
  return FilterBatches([passes = std::move(predicate)](const RowBatch& rows) {
    std::vector<bool> verdicts;
    verdicts.reserve(rows.size());
    for (const RowData row : rows) verdicts.push_back(passes(row));
    return verdicts;
  });
}

DataStream DataStream::FilterBatches(datastream::BatchPredicate predicate) const {
  Require(predicate != nullptr, "FilterBatches needs a function.");
  return {origin_, datastream::PlanFilter(plan_, std::move(predicate))};
}

DataStream DataStream::Filter(const Expression& predicate) const {
  return {origin_, DataFrame(plan_).Filter(predicate).plan()};
}

DataStream DataStream::Lookup(const HologresLookupFunction& function, const Names& by,
                              JoinType how) const {
  const Names& keys = function.keys_;
  const Names& probes = by.empty() ? keys : by;
  Require(probes.size() == keys.size(), "'{}' is looked up by ({}), and `by` names ({}).",
          function.name_, Join(keys), Join(by));
  JoinOptions join{.how = how};
  ProjectStep qualified;
  for (const std::string& name : NamesOf(function.dimension_->output.schema)) {
    const auto key = std::ranges::find(keys, name);
    const std::string* const probe = key == keys.end() ? nullptr : &probes[key - keys.begin()];
    const bool clashes = Contains(NamesOf(schema()), name) && (probe == nullptr || *probe != name);
    const std::string shown = clashes ? function.name_ + '.' + name : name;
    qualified.columns.push_back(Col(name).Alias(shown));
    if (probe != nullptr) join.by.emplace_back(Col(*probe), shown);
  }
  return {origin_, PlanLookup(plan_, Extend(function.dimension_, std::move(qualified)), join)};
}

void DataStream::AddSink(const HologresSinkFunction& sink) const {
  DataStream(origin_, datastream::PlanDeclared(plan_, sink.columns_)).AddSink(sink.destination_);
}

void DataStream::AddSink(std::unique_ptr<SinkFunction> sink) const {
  Require(sink != nullptr, "AddSink needs a sink.");
  AddSink(datastream::ToFunction("a custom sink", std::move(sink)));
}

void DataStream::AddSink(Destination destination) const {
  const auto environment = origin_->environment.lock();
  Require(environment != nullptr, "This stream's environment has been destroyed.");
  environment->writes.Add(DataFrame(plan_), std::move(destination));
  Names& sources = environment->source_names;
  if (!Contains(sources, origin_->name)) sources.push_back(origin_->name);
}

void DataStream::Print(std::string label) const { Print(std::cout, std::move(label)); }

void DataStream::Print(std::ostream& out, std::string label) const {
  AddSink(datastream::ToText(out, std::move(label)));
}

const Schema& DataStream::schema() const { return plan_->output.schema; }

ChangeMode DataStream::change_mode() const {
  // Upserts that have lost their key are given before-images.
  const StreamProperties& stream = plan_->output;
  const bool lost_key = stream.change_mode == ChangeMode::kUpsert && stream.key.empty();
  return lost_key ? ChangeMode::kRetract : stream.change_mode;
}

}  // namespace tailrace
