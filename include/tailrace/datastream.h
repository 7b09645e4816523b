#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <iosfwd>
#include <map>
#include <memory>
#include <stop_token>
#include <string>
#include <utility>
#include <vector>

#include "tailrace/hologres_connector.h"
#include "tailrace/row_data.h"
#include "tailrace/tailrace.h"

// Flink's DataStream API, over the plans of `DataFrame`. User code runs on the job's threads, one
// call of each function at a time. What it throws stops the job, and reaches the caller as it is.
namespace tailrace {

/// Collects a custom source's next rows, and returns false after the last. With none at hand, it
/// may wait until the deadline or a stop request. An update's two halves belong in one call.
using SourceFunction = std::function<bool(
    Collector& out, std::chrono::steady_clock::time_point deadline, const std::stop_token& stop)>;

struct SourceTraits {
  /// `kUpsert` needs a primary key, and takes +I to mean that the key is new.
  ChangeMode change_mode = ChangeMode::kInsertOnly;
  bool bounded = false;
};

/// A custom sink. It is destroyed with its job's `JobClient`. `stop` should end any wait.
class SinkFunction {
 public:
  virtual ~SinkFunction() = default;

  /// With a key, the sink holds one row for each: +I and +U replace it, and -U and -D remove it if
  /// it is there, and may carry only the key. Without one, it gets the stream's changes as they
  /// are.
  virtual std::vector<std::string> key() const { return {}; }

  virtual void Open(const Schema& /*schema*/, const std::stop_token& /*stop*/) {}
  virtual void Invoke(const RowBatch& rows, const std::stop_token& stop) = 0;
  /// Makes all rows so far durable: when the source goes quiet, before it may forget them, and at
  /// its end. It is not called after a failure or a cancellation.
  virtual void Flush(const std::stop_token& /*stop*/) {}
};

/// tailrace has no event time, so this is the only strategy.
class WatermarkStrategy {
 public:
  static WatermarkStrategy NoWatermarks() { return {}; }

 private:
  WatermarkStrategy() = default;
};

/// An immutable stream of changes. Each step checks names and types, and reads nothing.
class TAILRACE_EXPORT DataStream {
 public:
  struct Origin;

  using Names = std::vector<std::string>;

  DataStream(std::shared_ptr<const Origin> origin, std::shared_ptr<const PlanNode> plan)
      : origin_(std::move(origin)), plan_(std::move(plan)) {}

  /// Gives the `kept` columns, and then the `computed` ones, whose values `function` returns. A
  /// stream that keeps its key needs no state on its way to a sink with that key.
  DataStream Map(const Names& kept, const Schema& computed,
                 std::function<Values(const RowData&)> function) const;
  /// The same; `function` collects one row for each of the batch's, in order.
  DataStream MapBatches(const Names& kept, const Schema& computed,
                        std::function<void(const RowBatch&, Collector&)> function) const;
  DataStream Select(std::vector<Expression> columns) const;

  DataStream Filter(std::function<bool(const RowData&)> predicate) const;
  DataStream FilterBatches(std::function<std::vector<bool>(const RowBatch&)> predicate) const;
  DataStream Filter(const Expression& predicate) const;

  /// Joins each row with its matches in the function's table. `by` names the stream's column for
  /// each lookup key; by default, the one of the same name.
  DataStream Lookup(const HologresLookupFunction& function, const Names& by = {},
                    JoinType how = JoinType::kInner) const;

  /// The same changes as a frame, to aggregate, join or deduplicate. Its jobs are its own: they
  /// take neither the environment's settings nor its sinks.
  DataFrame ToDataFrame() const { return DataFrame(plan_); }

  void AddSink(const HologresSinkFunction& sink) const;
  void AddSink(std::unique_ptr<SinkFunction> sink) const;
  void AddSink(Destination destination) const;
  /// A line for each change, such as "+I[1, 'Ada']", on standard output or on `out`.
  void Print(std::string label = "") const;
  void Print(std::ostream& out, std::string label = "") const;

  const Schema& schema() const;
  ChangeMode change_mode() const;

 private:
  std::shared_ptr<const Origin> origin_;
  std::shared_ptr<const PlanNode> plan_;
};

/// A running job, which is cancelled when this is destroyed. One sink's failure cancels the others.
/// Thread-safe, but not for the job's own functions: they stop it by throwing.
using JobClient = WriteJob;

/// Gathers sinks and runs them as one job. Copies share their sinks. For one thread at a time.
class TAILRACE_EXPORT StreamExecutionEnvironment {
 public:
  struct State;

  /// A new environment. `config` holds job settings, such as "parallelism.default".
  static StreamExecutionEnvironment GetExecutionEnvironment(const Configuration& config = {});

  DataStream FromSource(const HologresBinlogSource& source, WatermarkStrategy watermarks,
                        std::string name) const;
  DataStream FromData(const TableSchema& schema, const std::vector<Values>& rows) const;
  /// All sinks of one job share the function's rows. A second job cannot read them again.
  DataStream AddSource(std::string name, const TableSchema& schema, SourceFunction function,
                       SourceTraits traits = {}) const;

  /// The optimised plan of each sink. It opens no connection.
  std::string GetExecutionPlan() const;

  /// Starts the sinks that were added since the last job, and returns at once.
  [[nodiscard]] JobClient ExecuteAsync() const;
  /// The same, and waits until all sources have ended or `stop` is requested. Throws any failure.
  void Execute(const std::stop_token& stop = {}) const;

 private:
  explicit StreamExecutionEnvironment(std::shared_ptr<State> state) : state_(std::move(state)) {}

  std::shared_ptr<State> state_;
};

}  // namespace tailrace
