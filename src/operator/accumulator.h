#pragma once

#include <memory>
#include <span>
#include <string>

#include "expression/node.h"
#include "operator/keyed_batch.h"
#include "operator/operator.h"

namespace tailrace {

/// Computes one aggregate for every group. Each group gives it a slot of a fixed size, which starts
/// as zeros and is not aligned. What does not fit there, it keeps under the group's key.
class Accumulator {
 public:
  virtual ~Accumulator() = default;

  virtual size_t slot_size() const = 0;

  /// Starts on a batch. Both stay valid until the next call.
  virtual void Begin(const ArrayPtr& values, std::span<const int8_t> signs) = 0;

  // Threads call these at once, for keys of different groups.
  /// None of the rows' values is NULL.
  virtual void Apply(const KeyRows& changes, char* slot) = 0;
  /// Appends the result as `RowEncoder` would.
  virtual void Show(const StateKey& key, const char* slot, std::string& row) const = 0;
  virtual void Forget(const StateKey& /*key*/) {}
};

/// `aggregate` is resolved, and gives a `result`.
std::unique_ptr<Accumulator> MakeAccumulator(const Expression& aggregate, const DataType& result,
                                             const OperatorContext& context);

}  // namespace tailrace
