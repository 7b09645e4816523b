#pragma once

#include <memory>
#include <span>

#include "connector/bad_rows.h"
#include "expression/evaluator.h"
#include "operator/keyed_batch.h"
#include "operator/operator.h"
#include "operator/pairs.h"
#include "state/bags.h"

// What some changes to one input of a join do to its state and its result.
namespace tailrace {

/// The live rows of one input.
struct JoinTable {
  /// If so, a row's note is how many distinct rows of the other input it matches.
  bool counts_matches() const { return shows_matched || shows_unmatched; }

  Side side;
  std::shared_ptr<arrow::Schema> schema;
  Bags rows;
  // Which rows the result has by themselves, and not as part of a pair.
  bool shows_matched;
  bool shows_unmatched;
  bool has_ended = false;
  /// False once nothing needs its rows again.
  bool is_kept = true;
};

struct JoinRules {
  static JoinRules Of(const JoinStep& step, const OperatorContext& context);

  /// False while changes are only kept, to be matched with `other` once that is whole.
  bool Probes(const JoinTable& other) const { return !gives_final_rows || other.has_ended; }

  /// Rows of one input as the result has them when they are not part of a pair.
  ChangeBatch Alone(Side side, const ChangeBatch& rows) const;

  bool gives_pairs;
  bool gives_final_rows;
  /// Over a pair. It need not be set.
  Evaluator condition;
  std::shared_ptr<arrow::Schema> pair_schema;
  std::shared_ptr<arrow::Schema> result_schema;
  /// A pair on which the condition fails is no match.
  BadRows bad_rows;
};

/// Applies the changes of some keys to `own`, and gives inserts and deletes in no order. Threads
/// may call it at once for keys of different groups.
ChangeBatch Match(const JoinRules& rules, JoinTable& own, JoinTable& other,
                  const ChangeBatch& changes, const arrow::ArrayVector& keys,
                  std::span<const KeyRows> share);

/// The same for inserts whose candidates an index has found among the rows of `other`, which has
/// ended and does not count its matches.
ChangeBatch MatchIndexed(const JoinRules& rules, JoinTable& own, JoinTable& other,
                         const ChangeBatch& inserts, RecordBatchPtr indexed, Pairs candidates);

}  // namespace tailrace
