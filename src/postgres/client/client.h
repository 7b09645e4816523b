#pragma once

#include <memory>
#include <string>

#include "core/retry.h"
#include "postgres/client/pool.h"

namespace tailrace::postgres {

struct ClientOptions {
  Login login;
  PoolOptions pool;
  RetryPolicy retry;
  Duration metadata_ttl{};
};

/// One job's way to one database. Secrets are looked up anew for each connection.
class Client {
 public:
  Client(ClientOptions options, Patience patience)
      : options_(std::move(options)), patience_(std::move(patience)) {}

  const ClientOptions& options() const { return options_; }
  const Patience& patience() const { return patience_; }

  Lease Acquire() const {
    return postgres::Acquire(options_.pool, options_.login.Resolve(), patience_);
  }
  int64_t SpareCapacity() const {
    return postgres::SpareCapacity(options_.pool, options_.login.Resolve());
  }

  /// A connection of its own for logical replication, which also runs plain SQL. The server ends
  /// it, and drops its temporary slots, once the client has been silent for a minute.
  std::unique_ptr<Connection> ConnectForReplication(const std::string& application_name) const;

  Backoff NewBackoff() const { return {options_.retry, patience_.stop}; }

  /// Calls `work` with a pooled connection, and again with another if that one fails.
  template <typename Work>
  auto WithConnection(Work work) const {
    return NewBackoff().Run([&] { return work(*Acquire()); });
  }

  /// Runs `sql` on `connection`. If other clients hold it up, logs who they are.
  Rows QueryReportingWaits(Connection& connection, const std::string& sql,
                           std::string_view activity) const;

 private:
  ClientOptions options_;
  Patience patience_;
};

}  // namespace tailrace::postgres
