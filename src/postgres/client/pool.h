#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "postgres/client/connection.h"

namespace tailrace::postgres {

/// Connections are shared within the process by all that give the same name and login.
struct PoolOptions {
  std::string name;
  int64_t size = 0;
  Duration max_idle{};
  Duration max_life{};
};

/// Goes back to its pool when dropped, if it is outside any query or transaction.
using Lease = std::shared_ptr<Connection>;

/// An idle connection, or else a new one. It never waits for a lease to end: a program that reads
/// one frame while it iterates over another would wait for itself.
Lease Acquire(const PoolOptions& pool, const ResolvedLogin& login, const Patience& patience);

/// How many more leases fit within the pool's size.
int64_t SpareCapacity(const PoolOptions& pool, const ResolvedLogin& login);

}  // namespace tailrace::postgres
