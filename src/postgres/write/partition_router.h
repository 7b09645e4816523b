#pragma once

#include <absl/container/flat_hash_map.h>

#include <mutex>
#include <string>
#include <vector>

#include "postgres/write/dialect.h"

namespace tailrace::postgres {

/// Finds each row's partition in a table that is partitioned by a list, and creates the missing
/// ones if the options say so. Thread-safe.
class PartitionRouter {
 public:
  /// With `splits`, operations go to the partitions and not through their parent.
  PartitionRouter(const Target& target, const Client& client, bool splits);

  std::vector<Operation> Route(const Operation& operation);

  bool is_active() const { return column_ != nullptr; }
  /// Forgets the partitions, one of which may have been dropped.
  void Forget();

 private:
  /// For each value its partition, or nothing.
  Names Resolve(Connection& connection, const ArrayPtr& values, bool creates) const;
  Names Find(Connection& connection, const Table& table, const ArrayPtr& values) const;

  const Target& target_;
  const Client& client_;
  const bool splits_;
  /// Null if there is nothing to do.
  const TargetColumn* column_ = nullptr;

  std::mutex mutex_;
  absl::flat_hash_map<std::string, std::string> partition_by_value_;
};

}  // namespace tailrace::postgres
