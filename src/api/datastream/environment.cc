#include "api/datastream/environment.h"

#include <map>

#include "core/option_reader.h"
#include "runtime/sink_driver.h"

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
  return StreamOf({state_, std::move(name), nullptr, source.advances_slot_}, source.plan_);
}

DataStream StreamExecutionEnvironment::FromData(const TableSchema& schema,
                                                const std::vector<Values>& rows) const {
  return StreamOf({state_, "data"}, PlanRead(datastream::MakeDataSource(schema, rows)));
}

DataStream StreamExecutionEnvironment::AddSource(std::string name, const TableSchema& schema,
                                                 SourceFunction function,
                                                 SourceTraits traits) const {
  Require(function != nullptr, "AddSource needs a function.");
  const auto source =
      std::make_shared<datastream::CustomSource>(name, schema, std::move(function), traits);
  return StreamOf({state_, std::move(name), source}, PlanRead(source));
}

std::string StreamExecutionEnvironment::GetExecutionPlan() const {
  Names plans;
  for (const auto& [origin, plan, destination] : state_->writes) {
    plans.push_back(fmt::format("From {}\n{}", origin->name,
                                DataFrame(plan).ExplainWrite(destination, state_->config)));
  }
  return Join(plans, "\n");
}

JobClient StreamExecutionEnvironment::ExecuteAsync() const {
  Require(!state_->writes.empty(), "There is nothing to execute. Call AddSink or Print first.");
  GetExecutionPlan();  // Throws for a plan that cannot run, before any other has started.
  std::map<const Source*, size_t> readers;
  for (const auto& [origin, plan, destination] : state_->writes) {
    // Each would let the server forget changes that the other has yet to write.
    Require(
        ++readers[ReadOf(plan).source.get()] == 1 || !origin->advances_slot,
        "'{}' reads through a replication slot, and so can feed only one sink. Give each sink a "
        "source with a slot of its own.",
        origin->name);
  }
  const std::vector<State::Write> writes = std::exchange(state_->writes, {});
  for (const State::Write& write : writes) {
    const auto& custom = write.origin->custom;
    if (const auto count = readers.extract(custom.get())) custom->ExpectReaders(count.mapped());
  }
  const JobConfig config = JobConfig::Parse(state_->config);
  std::vector<std::unique_ptr<SinkDriver>> jobs;
  for (const auto& [origin, plan, destination] : writes) {
    jobs.push_back(std::make_unique<SinkDriver>(plan, destination.sink(), config));
  }
  return JobClient(std::move(jobs));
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
