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
#include "tailrace/result_stream.h"
#include "tailrace/write_job.h"

namespace tailrace {

struct PlanNode;

/// Which row kinds a frame can emit.
enum class ChangeMode : uint8_t {
  kInsertOnly,
  kRetract,  ///< All four; a retraction repeats the whole row that it cancels.
  kUpsert,   ///< No -U; a row replaces, or deletes, the one with its key.
};

enum class JoinType : uint8_t {
  kInner,  ///< A row with no match is dropped.
  kLeft,   ///< A row with no match gets NULLs.
};

/// A value of each row, and the dimension's column that must equal it. If the value is a column of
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

/// How a server would answer a job.
struct ReadPreview {
  std::string query;
  int64_t estimated_rows = 0;
};

/// An immutable plan. Transformations check names and types, and read nothing.
class TAILRACE_EXPORT DataFrame {
 public:
  explicit DataFrame(std::shared_ptr<const PlanNode> plan) : plan_(std::move(plan)) {}

  DataFrame Select(std::vector<Expression> columns) const;
  DataFrame Filter(Expression predicate) const;
  /// Any `count` rows. Changes are applied until that many are live, and then the job ends.
  DataFrame Limit(int64_t count) const;
  /// From old names to new ones. A name that no column has is ignored.
  DataFrame Rename(const std::map<std::string, std::string>& names) const;
  /// Joins each row with its matches in `dimension` as they are when it passes. The dimension is a
  /// table, which may have been filtered, renamed and selected from.
  DataFrame JoinAsof(const DataFrame& dimension, const JoinOptions& join) const;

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

/// Throws unless `config` holds only known job settings with valid values.
TAILRACE_EXPORT void ValidateConfig(const Options& config);

}  // namespace tailrace
