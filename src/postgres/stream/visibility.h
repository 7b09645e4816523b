#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "postgres/client/connection.h"

namespace tailrace::postgres {

/// Which transactions a query sees. A stream can deliver a commit before any query sees it.
class Visibility {
 public:
  /// Waits until queries see all of these committed transactions.
  static Visibility Await(Connection& connection, std::span<const uint32_t> transactions);

  bool Sees(uint32_t transaction) const;

 private:
  uint32_t first_unseen_ = 0;
  std::vector<uint32_t> running_;
};

}  // namespace tailrace::postgres
