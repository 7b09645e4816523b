#pragma once

#include <functional>
#include <memory>

#include "tailrace/expression.h"

namespace arrow {
class Array;
class RecordBatch;
}  // namespace arrow

namespace tailrace {

/// Computes one column from a batch.
using Evaluator = std::function<std::shared_ptr<arrow::Array>(const arrow::RecordBatch&)>;

/// Turns a resolved expression into calls of Arrow's kernels, for batches of `schema`.
Evaluator Compile(const Expression& expression, const Schema& schema);

/// The same for a predicate, whose result is Boolean even if it is a bare NULL.
Evaluator CompileCondition(const Expression& predicate, const Schema& schema);

/// The literal that a resolved expression of no columns comes to. If that fails it stays as it is,
/// since no row may ever need it.
Expression Fold(const Expression& constant);

}  // namespace tailrace
