#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <utility>
#include <vector>

#include "tailrace/data_type.h"
#include "tailrace/export.h"
#include "tailrace/expression.h"
#include "tailrace/options.h"
#include "tailrace/read_preview.h"
#include "tailrace/result_stream.h"
#include "tailrace/write_job.h"

namespace tailrace {

struct PlanNode;
class Udf;

enum class JoinType : uint8_t {
  kInner,  ///< A row with no match is dropped.
  kLeft,   ///< A row with no match gets NULLs.
  kRight,
  kFull,
  kSemi,  ///< The left rows that have a match, each once.
  kAnti,  ///< The left rows that have none.
};

/// A value of each row, and the other side's column that must equal it. If the value is a column of
/// the same name, the result has that column once.
struct JoinKey {
  JoinKey(const char* name) : left(Col(name)), right(name) {}  // NOLINT(*-explicit-constructor)
  JoinKey(Expression value, std::string column)
      : left(std::move(value)), right(std::move(column)) {}

  Expression left;
  std::string right;
};

struct JoinOptions {
  std::vector<JoinKey> by = {};
  /// What else must hold. An equality in it between the two sides is a key too.
  std::optional<Expression> condition = std::nullopt;
  JoinType how = JoinType::kInner;
};

struct SortKey {
  Expression value;
  bool descending = false;
  /// Unless set, NULL is the lowest value.
  std::optional<bool> nulls_first = std::nullopt;
};

/// Which rows are duplicates of each other, and which of them stays.
struct Duplicates {
  /// Empty for all columns.
  std::vector<std::string> subset = {};
  bool keep_last = false;
  /// Empty for the order of arrival, which also breaks ties.
  std::vector<SortKey> order_by = {};
};

/// An immutable plan. Transformations check names and types, and read nothing.
class TAILRACE_EXPORT DataFrame {
 public:
  explicit DataFrame(std::shared_ptr<const PlanNode> plan) : plan_(std::move(plan)) {}
  /// Opaque outside the library.
  const std::shared_ptr<const PlanNode>& plan() const { return plan_; }

  DataFrame Select(std::vector<Expression> columns) const;
  DataFrame Filter(const Expression& predicate) const;
  /// Any `count` rows. Changes are applied until that many are live, and then the job ends.
  DataFrame Limit(int64_t count) const;
  /// From old names to new ones. A name that no column has is ignored.
  DataFrame Rename(const std::map<std::string, std::string>& names) const;
  /// Each takes the place of the column that has its alias, or else comes last.
  DataFrame WithColumns(const std::vector<Expression>& columns) const;
  DataFrame DropColumns(const std::vector<std::string>& names) const;
  /// Drops the rows with a NULL in any of these columns, or by default in any at all.
  DataFrame DropNull(const std::vector<std::string>& subset = {}) const;
  /// Puts `value` for each NULL in these columns, or by default in all that can hold it.
  DataFrame FillNull(const Value& value, const std::vector<std::string>& subset = {}) const;
  /// The function's result must be a struct, whose fields are the new columns. It gets all of the
  /// old ones, and collects a value for each field.
  DataFrame Map(const Udf& function) const;
  /// Joins each row with its matches in `dimension` as they are when it passes. The dimension is a
  /// table, which may have been filtered, renamed and selected from.
  DataFrame JoinAsof(const DataFrame& dimension, const JoinOptions& join) const;
  /// Keeps both sides in state, so that a change to either revises the result. With neither keys
  /// nor a condition, every row matches every other.
  DataFrame Join(const DataFrame& other, const JoinOptions& join) const;
  /// Columns are matched by position, and named as in this frame.
  DataFrame UnionAll(const DataFrame& other) const;
  DataFrame DropDuplicates(const Duplicates& duplicates = {}) const;
  /// Gives the keys and then the results, which are formulas over aggregates and keys. With no
  /// keys there is always one row.
  DataFrame Aggregate(std::vector<Expression> keys, std::vector<Expression> results) const;

  const Schema& schema() const;
  ChangeMode change_mode() const;
  bool is_bounded() const;

  /// Describes the output of `Batch::ExportTo`. The caller releases the structure.
  void ExportSchema(ArrowSchema* out) const;

  /// The optimised plan. It opens no connection.
  std::string Explain(const Options& config = {}) const;
  /// The same for a write, as far as the declared keys tell.
  std::string ExplainWrite(const Destination& destination, const Options& config = {}) const;
  /// Asks the server how it would be read. `stop` interrupts the wait.
  ReadPreview Preview(const Options& config = {}, const std::stop_token& stop = {}) const;

  /// Starts a job and returns at once.
  ResultStream Execute(const Options& config = {}) const;
  /// The same, but the job leaves a replication slot where it is.
  ResultStream Peek(const Options& config = {}) const;
  /// Starts a job that keeps `destination` in step with this frame, and returns at once.
  WriteJob Write(const Destination& destination, const Options& config = {}) const;

 private:
  std::shared_ptr<const PlanNode> plan_;
};

/// Several writes that run as one job, which reads each source once.
class TAILRACE_EXPORT StatementSet {
 public:
  /// Throws if the destination can never take the frame.
  StatementSet& Add(DataFrame frame, Destination destination);

  /// As far as the declared keys tell. It opens no connection.
  std::string Explain(const Options& config = {}) const;
  /// Starts the job and returns at once. If one write fails, all stop.
  WriteJob Execute(const Options& config = {}) const;

 private:
  std::vector<std::pair<DataFrame, Destination>> writes_;
};

/// Throws unless `config` holds only known job settings with valid values.
TAILRACE_EXPORT void ValidateConfig(const Options& config);

}  // namespace tailrace
