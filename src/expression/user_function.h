#pragma once

#include <functional>
#include <stop_token>
#include <string>

#include "core/change_batch.h"
#include "tailrace/udf.h"

namespace tailrace {

/// What a `Function::kUser` calls.
struct UserFunction {
  using Callable = std::function<ChangeBatch(const ChangeBatch&)>;

  std::string name;
  DataType result;
  Determinism determinism;
  /// Gives what computes `results` from `arguments`, in the job that `stop` ends.
  std::function<Callable(const Schema& arguments, const Schema& results,
                         const std::stop_token& stop)>
      open;
};

}  // namespace tailrace
