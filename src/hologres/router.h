#pragma once

#include <array>
#include <functional>
#include <mutex>
#include <optional>

#include "hologres/version.h"
#include "postgres/client/client.h"

namespace tailrace::hologres {

/// Makes the connections that carry rows: regular or fixed, and to the front end itself if that is
/// wanted and works. Thread-safe.
class Router {
 public:
  /// `gateway` must outlive it.
  Router(const postgres::Client& gateway, Version engine, bool goes_direct)
      : gateway_(gateway), engine_(engine), goes_direct_(goes_direct) {}

  /// Settings last as long as a connection, so those on serverless compute have their own pool.
  postgres::Lease AcquireRegular(const postgres::Patience& patience, bool serverless);
  /// For reads and writes by key.
  postgres::Lease AcquireForKeys(bool fixed);
  postgres::Lease ConnectForReplication(bool fixed);

 private:
  using Connect =
      std::function<postgres::Lease(const postgres::ResolvedLogin&, const postgres::Patience&)>;
  struct Address {
    std::string host;
    std::string port;
  };

  postgres::Lease Route(postgres::ResolvedLogin login, bool fixed,
                        const postgres::Patience& patience, const Connect& connect);
  std::optional<Address> FrontEnd(bool fixed);

  const postgres::Client& gateway_;
  const Version engine_;

  std::mutex mutex_;  // Guards all that follows.
  bool goes_direct_;
  /// The regular one, then the fixed one.
  std::array<std::optional<Address>, 2> front_ends_;
};

}  // namespace tailrace::hologres
