#pragma once

#include <cstdint>
#include <memory>
#include <variant>
#include <vector>

#include "connector/source.h"
#include "tailrace/expression.h"

namespace tailrace {

struct ReadStep {
  std::shared_ptr<const Source> source;
  ReadRequest request;
};

struct FilterStep {
  Expression predicate;
};

struct ProjectStep {
  /// One for each column of the node's schema.
  std::vector<Expression> columns;
};

struct LimitStep {
  int64_t count;
};

struct PlanNode;
using Plan = std::shared_ptr<const PlanNode>;

struct PlanNode {
  std::variant<ReadStep, FilterStep, ProjectStep, LimitStep> step;
  /// Null for a read.
  Plan input;
  StreamProperties output;
};

// Each of these checks its arguments against the input and derives the output's properties.
Plan PlanRead(std::shared_ptr<const Source> source);
Plan PlanRead(std::shared_ptr<const Source> source, ReadRequest request);
Plan PlanFilter(Plan input, Expression predicate);
Plan PlanProject(Plan input, std::vector<Expression> columns);
Plan PlanLimit(Plan input, int64_t count);

const ReadStep& ReadOf(const Plan& plan);

/// The columns by which a retraction or an upsert finds the row that it replaces. Throws if an
/// upsert stream has lost its key.
Names RowIdentity(const StreamProperties& stream);

}  // namespace tailrace
