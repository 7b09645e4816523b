#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <variant>
#include <vector>

#include "connector/lookup.h"
#include "connector/source.h"
#include "tailrace/data_frame.h"

namespace tailrace {

struct ReadStep {
  std::shared_ptr<const Source> source;
  ReadRequest request;
  /// The source's own, or what the server has said.
  Names key;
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

/// The first changes, as they are. An update counts once.
struct FirstChangesStep {
  int64_t count;
};

/// Gives the input's columns, and then the view's.
struct LookupStep {
  /// True if no row can have two matches.
  bool is_unique() const { return !table_key.empty() && ContainsAll(view.request.key, table_key); }

  DimensionView view;
  /// The view's table, and the columns that identify a row of it.
  std::shared_ptr<const Source> source;
  Names table_key;
  JoinType type = JoinType::kInner;
  /// Over the input; one for each column of the request's key.
  std::vector<Expression> probes = {};
  /// What else must hold of a match, over the output.
  std::optional<Expression> condition = std::nullopt;
  /// False if retractions may leave the view's columns blank, or do not need them.
  bool remembers = true;
};

/// Gives the input's columns, and then those that code computes from them.
struct FunctionStep {
  /// For `explain`.
  std::string name;
  Names arguments;
  Schema results;
  /// Gives a row of results for each row of arguments.
  std::function<ChangeBatch(const ChangeBatch&)> function;
  /// True if equal arguments are known to give equal results.
  bool is_pure = false;
  /// False if retractions may leave the results blank, or can compute them again.
  bool remembers = true;
  /// If set, each operator calls it once for the function that it uses, and drops that as the job
  /// ends.
  std::function<std::function<ChangeBatch(const ChangeBatch&)>(const std::stop_token&)> open = {};
};

/// Turns upserts into retractions and additions.
struct NormalizeStep {};

/// Makes upserts by a key that is not known to be unique in the input.
struct RekeyStep {
  Names key;
};

using Step = std::variant<ReadStep, FilterStep, ProjectStep, LimitStep, FirstChangesStep,
                          LookupStep, FunctionStep, NormalizeStep, RekeyStep>;

struct PlanNode;
using Plan = std::shared_ptr<const PlanNode>;

struct PlanNode {
  Step step;
  /// Null for a read.
  Plan input;
  StreamProperties output;
};

/// Checks the step against its input, and derives the output's properties.
Plan Extend(Plan input, Step step);

Plan PlanRead(std::shared_ptr<const Source> source);

const ReadStep& ReadOf(const Plan& plan);

/// The columns by which a retraction or an upsert finds the row that it replaces. Throws if an
/// upsert stream has lost its key.
Names RowIdentity(const StreamProperties& stream);

}  // namespace tailrace
