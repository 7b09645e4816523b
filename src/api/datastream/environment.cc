#include "api/datastream/environment.h"

#include "api/datastream/custom_source.h"
#include "core/option_reader.h"

namespace tailrace {
namespace {

DataStream StreamOf(DataStream::Origin origin, Plan plan) {
  return {std::make_shared<DataStream::Origin>(std::move(origin)), std::move(plan)};
}

}  // namespace

StreamExecutionEnvironment StreamExecutionEnvironment::GetExecutionEnvironment(
    const Configuration& config) {
  ValidateConfig(config.options());
  return StreamExecutionEnvironment(std::make_shared<State>(State{config.options()}));
}

DataStream StreamExecutionEnvironment::FromSource(const HologresBinlogSource& source,
                                                  WatermarkStrategy /*none*/,
                                                  std::string name) const {
  return StreamOf({state_, std::move(name)}, source.plan_);
}

DataStream StreamExecutionEnvironment::FromData(const TableSchema& schema,
                                                const std::vector<Values>& rows) const {
  return StreamOf({state_, "data"}, PlanRead(datastream::MakeDataSource(schema, rows)));
}

DataStream StreamExecutionEnvironment::AddSource(std::string name, const TableSchema& schema,
                                                 SourceFunction function,
                                                 SourceTraits traits) const {
  Require(function != nullptr, "AddSource needs a function.");
  auto source = datastream::MakeCustomSource(name, schema, std::move(function), traits);
  return StreamOf({state_, std::move(name)}, PlanRead(std::move(source)));
}

std::string StreamExecutionEnvironment::GetExecutionPlan() const {
  return fmt::format("From {}\n{}", Join(state_->source_names),
                     state_->writes.Explain(state_->config));
}

JobClient StreamExecutionEnvironment::ExecuteAsync() const {
  Require(!state_->source_names.empty(),
          "There is nothing to execute. Call AddSink or Print first.");
  GetExecutionPlan();  // Throws for a plan that cannot run, while its sinks are still here.
  state_->source_names.clear();
  return std::exchange(state_->writes, {}).Execute(state_->config);
}

void StreamExecutionEnvironment::Execute(const std::stop_token& stop) const {
  JobClient job = ExecuteAsync();
  // The request may come from one of the job's own functions, which cannot wait for its end.
  constexpr std::chrono::milliseconds kTick(20);
  while (!job.Wait(stop.stop_possible() ? kTick : kForever)) {
    if (stop.stop_requested()) job.Cancel();
  }
}

}  // namespace tailrace
