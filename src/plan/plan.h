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

/// Gives the keys and then the aggregates. Each of them has an alias.
struct AggregateStep {
  std::vector<Expression> keys;
  std::vector<Expression> aggregates;
  /// True if nothing reads the result that an update replaces.
  bool upserts = false;
};

/// Gives the left input's columns and then, unless it is a semi or anti join, the right one's.
struct JoinStep {
  struct Key {
    Expression left;
    Expression right;
    /// In which the two are compared.
    DataType type;
    /// True if the two are columns that the user knows by one name.
    bool is_shared = false;
  };

  bool gives_pairs() const { return type != JoinType::kSemi && type != JoinType::kAnti; }
  bool keeps_unmatched_left() const {
    return type == JoinType::kLeft || type == JoinType::kFull || type == JoinType::kAnti;
  }
  bool keeps_unmatched_right() const { return type == JoinType::kRight || type == JoinType::kFull; }

  JoinType type;
  std::vector<Key> keys;
  /// What else must hold of a match.
  std::optional<Expression> condition;
  /// What is kept of each input. No name is in both.
  Names left_columns;
  Names right_columns;
};

/// Its two inputs have the same columns.
struct UnionStep {};

/// Keeps each key's first row in this order, and among equals the first or last to arrive.
struct DeduplicateStep {
  Names key;
  std::vector<SortKey> order;
  bool prefers_later = false;
};

/// Keeps each key's row, so that a retraction repeats exactly what was added.
struct NormalizeStep {
  /// False if a deletion of a key that has no row is passed on, for a sink that may hold it.
  bool drops_strays = false;
};

/// Drops the retractions of rows that were never added, in a stream with no key.
struct DropStraysStep {};

/// Makes upserts by a key that is not known to be unique in the input.
struct RekeyStep {
  Names key;
};

using Step = std::variant<ReadStep, FilterStep, ProjectStep, LimitStep, FirstChangesStep,
                          LookupStep, FunctionStep, AggregateStep, JoinStep, UnionStep,
                          DeduplicateStep, NormalizeStep, DropStraysStep, RekeyStep>;

struct PlanNode;
using Plan = std::shared_ptr<const PlanNode>;

struct PlanNode {
  Step step;
  /// Null for a read.
  Plan input;
  /// Null but for a join or a union.
  Plan right;
  StreamProperties output;
};

/// Checks the step against its input, and derives the output's properties.
Plan Extend(Plan input, Step step, Plan right = nullptr);

/// The plan with just these columns, in this order.
Plan KeepColumns(Plan plan, const Names& names);

Plan PlanRead(std::shared_ptr<const Source> source);

/// The leftmost.
const ReadStep& ReadOf(const Plan& plan);

/// False if a retraction may leave one of these columns NULL.
bool RetractionsHold(const StreamProperties& stream, const Names& columns);

/// The columns by which a retraction or an upsert finds the row that it replaces. Throws if an
/// upsert stream has lost its key.
Names RowIdentity(const StreamProperties& stream);

}  // namespace tailrace
