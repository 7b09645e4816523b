#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <stop_token>
#include <string>
#include <vector>

#include "tailrace/data_type.h"
#include "tailrace/export.h"
#include "tailrace/expression.h"
#include "tailrace/row_data.h"

namespace tailrace {

struct UserFunction;

/// Whether equal arguments give equal results. A retraction must get the result that its row got.
enum class Determinism : uint8_t {
  kUnknown,   ///< Each live row's result is kept in state. Equal calls in one step are made once.
  kPure,      ///< No state: a retraction calls the function again.
  kVolatile,  ///< Each live row's result is kept, and each call is made by itself.
};

struct UdfOptions {
  /// For plans and messages.
  std::string name;
  DataType result;
  Determinism determinism = Determinism::kUnknown;
  /// The most rows in one call.
  int64_t batch_size = 16384;
  /// The most bodies that one job opens, and calls at the same time.
  int concurrency = 1;
};

/// Your own code as a function, for expressions and `DataFrame::Map`. It runs on the job's threads.
/// What it throws stops the job, and reaches the caller as it is. An `Error` of kind kData blames
/// one of the rows, which a job with dead letters passes over.
class TAILRACE_EXPORT Udf {
 public:
  /// Collects one result for each row of arguments, in their order. It gets one call at a time.
  using Body = std::function<void(const RowBatch& arguments, Collector& results)>;
  /// Makes a body when a job first needs one; the job destroys it as it ends. `stop` should end any
  /// wait.
  using Opener = std::function<Body(const std::stop_token& stop)>;

  Udf(UdfOptions options, Opener open);
  /// Each job calls copies of `body`.
  Udf(UdfOptions options, Body body);

  /// A call. It is made for every row that reaches it, even in a branch that is not taken.
  Expression operator()(std::vector<Expression> arguments) const;

  /// Opaque outside the library.
  const UserFunction& definition() const { return *definition_; }

 private:
  std::shared_ptr<const UserFunction> definition_;
};

}  // namespace tailrace
