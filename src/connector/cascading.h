#pragma once

#include "connector/sink.h"

namespace tailrace {

/// A writer whose server may carry its changes on to other tables.
class Cascading {
 public:
  virtual ~Cascading() = default;

  /// Throws if they can reach the rows of another of the job's writers, as the two keep no order.
  virtual void CheckSpares(const SinkWriter& other) const = 0;
};

}  // namespace tailrace
