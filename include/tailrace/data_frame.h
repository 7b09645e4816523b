#pragma once

#include <cstdint>
#include <memory>
#include <stop_token>
#include <string>
#include <utility>
#include <vector>

#include "tailrace/data_type.h"
#include "tailrace/export.h"
#include "tailrace/expression.h"
#include "tailrace/options.h"
#include "tailrace/result_stream.h"

namespace tailrace {

struct PlanNode;

/// Which row kinds a frame can emit.
enum class ChangeMode : uint8_t {
  kInsertOnly,
  kRetract,  ///< All four; a retraction repeats the whole row that it cancels.
  kUpsert,   ///< No -U; a row replaces, or deletes, the one with its key.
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

  const Schema& schema() const;
  ChangeMode change_mode() const;
  bool is_bounded() const;

  /// Describes the output of `Batch::ExportTo`. The caller releases the structure.
  void ExportSchema(ArrowSchema* out) const;

  /// The optimised plan. It opens no connection.
  std::string Explain(const Options& config = {}) const;
  /// Asks the server how it would be read. `stop` interrupts the wait.
  ReadPreview Preview(const Options& config = {}, const std::stop_token& stop = {}) const;

  /// Starts a job and returns at once.
  ResultStream Execute(const Options& config = {}) const;
  /// The same, but the job leaves a replication slot where it is.
  ResultStream Peek(const Options& config = {}) const;

 private:
  std::shared_ptr<const PlanNode> plan_;
};

/// Throws unless `config` holds only known job settings with valid values.
TAILRACE_EXPORT void ValidateConfig(const Options& config);

}  // namespace tailrace
